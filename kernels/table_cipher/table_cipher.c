void table_cipher(int n, int rounds, const unsigned* tables, const unsigned* round_keys,
                  const unsigned* plain, unsigned* cipher) {
    for (int i = 0; i < n; i++) {
        unsigned s[4], next[4];
        for (int c = 0; c < 4; c++) s[c] = plain[4 * i + c] ^ round_keys[c];
        for (int round = 1; round <= rounds; round++) {
            for (int c = 0; c < 4; c++)
                next[c] = tables[s[c] >> 24] ^ tables[256 + (s[(c + 1) % 4] >> 16 & 255)] ^
                          tables[512 + (s[(c + 2) % 4] >> 8 & 255)] ^
                          tables[768 + (s[(c + 3) % 4] & 255)];
            for (int c = 0; c < 4; c++) s[c] = next[c] ^ round_keys[4 * round + c];
        }
        for (int c = 0; c < 4; c++) cipher[4 * i + c] = s[c];
    }
}
