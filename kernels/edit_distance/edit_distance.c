static int least(int x, int y) {
    return x < y ? x : y;
}

void edit_distance(int n, int pitch, const unsigned char* a, const unsigned char* b,
                   const int* a_lengths, const int* b_lengths, int* distances) {
    for (int pair = 0; pair < n; pair++) {
        const unsigned char *s = a + pair * pitch, *t = b + pair * pitch;
        int row[65], columns = b_lengths[pair];
        for (int j = 0; j <= columns; j++) row[j] = j;
        for (int i = 0; i < a_lengths[pair]; i++) {
            int diagonal = row[0]++;
            for (int j = 1; j <= columns; j++) {
                int above = row[j];
                row[j] = least(least(above, row[j - 1]) + 1, diagonal + (s[i] != t[j - 1]));
                diagonal = above;
            }
        }
        distances[pair] = row[columns];
    }
}
