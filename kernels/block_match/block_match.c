#include <stdlib.h>

void block_match(int across, int down, int span, const unsigned char* frame,
                 const unsigned char* previous, unsigned* best) {
    int width = 16 * across, pitch = width + span;
    for (int block = 0; block < across * down; block++) {
        int left = block % across * 16, top = block / across * 16;
        unsigned least = ~0u;
        for (int offset = 0; offset < span * span; offset++) {
            const unsigned char* moved = previous + offset / span * pitch + offset % span;
            unsigned sum = 0;
            for (int y = top; y < top + 16; y++)
                for (int x = left; x < left + 16; x++)
                    sum += abs(frame[y * width + x] - moved[y * pitch + x]);
            if ((sum << 16 | offset) < least) least = sum << 16 | offset;
        }
        best[block] = least;
    }
}
