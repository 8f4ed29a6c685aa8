void string_match(int n, int count, int length, const unsigned char* text,
                  const unsigned char* patterns, unsigned* matches) {
    for (int p = 0; p < count; p++) {
        matches[p] = 0;
        for (int start = 0; start + length <= n; start++) {
            int k = 0;
            while (k < length && text[start + k] == patterns[p * length + k]) k++;
            matches[p] += k == length;
        }
    }
}
