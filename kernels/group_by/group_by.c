#include <stdint.h>

void group_by(int n, int groups, int last_day, int columnar, const int* table, uint64_t* totals) {
    long row = columnar ? 1 : 8, field = columnar ? n : 1;
    for (int e = 0; e < 4 * groups; e++) totals[e] = 0;
    for (int i = 0; i < n; i++) {
        const int* sale = table + i * row;
        if (sale[0] >= last_day || sale[2 * field] < 500) continue;
        uint64_t* total = totals + 4 * (sale[field] % groups);
        uint64_t gross = (uint64_t)sale[2 * field] * sale[3 * field];
        total[0]++;
        total[1] += sale[2 * field];
        total[2] += gross;
        total[3] += gross * (10000 - sale[4 * field]) / 10000;
    }
}
