/* A loop around a switch that compilers make a jump table of. The code after the loop is reached
 * only through the table. */
#include <stdlib.h>

#include "spin.h"

volatile long result;

__attribute__((noinline)) long interpret(const unsigned char *codes, long value) {
    for (;; codes++) {
        switch (*codes) {
        case 0:
            value += 3;
            break;
        case 1:
            value ^= result;
            break;
        case 2:
            value *= 5;
            break;
        case 3:
            result = value;
            break;
        case 4:
            value >>= 1;
            break;
        case 5:
            result -= 7;
            break;
        case 6:
            return value * result; /* leaves */
        default:
            value--;
        }
    }
}

int main(void) {
    unsigned char codes[1000];
    for (size_t i = 0; i < sizeof codes; i++)
        codes[i] = i + 1 < sizeof codes ? i % 6 : 6;
    while (cpu_seconds() < 0.1)
        for (int i = 0; i < 100; i++)
            result = interpret(codes, i) % 1000;
    return 0;
}
