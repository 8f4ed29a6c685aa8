void merge(int na, int nb, const int* a, const int* b, int* merged) {
    int i = 0, j = 0, k = 0;
    while (i < na && j < nb) merged[k++] = a[i] <= b[j] ? a[i++] : b[j++];
    while (i < na) merged[k++] = a[i++];
    while (j < nb) merged[k++] = b[j++];
}
