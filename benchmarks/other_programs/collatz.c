// The longest Collatz chain that starts below N.
#include <stdio.h>
#include <stdlib.h>

static long steps(long value) {
    long taken = 0;
    while (value != 1) {
        if (value % 2 == 0) value = value / 2;
        else value = 3 * value + 1;
        taken++;
    }
    return taken;
}

int main(int argc, char **argv) {
    long most = 0;
    for (long start = atol(argv[1]); start > 0; start--) {
        long taken = steps(start);
        if (taken > most) most = taken;
    }
    printf("%ld\n", most);
}
