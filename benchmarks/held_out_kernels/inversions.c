// The inversions in N shuffles of 50,000 numbers, counted with a Fenwick tree.
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 50000 };
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static void shuffle(long *values) {
    for (long i = COUNT - 1; i > 0; i--) {
        long j = roll(i + 1), held = values[i];
        values[i] = values[j];
        values[j] = held;
    }
}

static long inversions(const long *values, long *tree) {
    for (long at = 0; at <= COUNT; at++) tree[at] = 0;
    long found = 0;
    for (long i = 0; i < COUNT; i++) {
        long smaller = 0;
        for (long at = values[i]; at > 0; at -= at & -at) smaller += tree[at];
        found += i - smaller;
        for (long at = values[i]; at <= COUNT; at += at & -at) tree[at]++;
    }
    return found;
}

int main(int argc, char **argv) {
    long *values = calloc(COUNT, sizeof(long)), *tree = calloc(COUNT + 1, sizeof(long));
    for (long i = 0; i < COUNT; i++) values[i] = i + 1;
    long total = 0;
    for (long round = atol(argv[1]); round > 0; round--) {
        shuffle(values);
        total += inversions(values, tree);
    }
    printf("%ld\n", total);
}
