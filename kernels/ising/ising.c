static unsigned draw(unsigned site, unsigned seed) {
    unsigned h = site * 0x9e3779b1u + seed;
    h = (h ^ h >> 15) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return h >> 16;
}

void ising(int n, unsigned accept4, unsigned accept8, unsigned seed, const signed char* black,
           const signed char* white, signed char* updated) {
    int columns = n / 2;
    for (int row = 0; row < n; row++) {
        int up = (row + n - 1) % n, down = (row + 1) % n;
        for (int column = 0; column < columns; column++) {
            int site = row * columns + column, spin = black[site];
            int side = (column + (row % 2 ? 1 : columns - 1)) % columns;
            int field = white[up * columns + column] + white[down * columns + column] +
                        white[site] + white[row * columns + side];
            unsigned threshold = spin * field <= 0 ? 65536 : spin * field == 2 ? accept4 : accept8;
            updated[site] = draw(site, seed) < threshold ? -spin : spin;
        }
    }
}
