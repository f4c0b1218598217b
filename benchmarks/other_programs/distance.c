// N edit distances between strings of 2000 letters, each over a table made at run time.
#include <stdio.h>
#include <stdlib.h>

static long seed = 5;

static long min(long a, long b) { return b < a ? b : a; }

static void letters(char *text, long n) {
    for (long i = 0; i < n; i++) {
        seed = seed * 48271 % 2147483647;
        text[i] = "acgt"[seed % 4];
    }
}

static long distance(char *a, char *b, long n, long **cost) {
    for (long i = 0; i <= n; i++) cost[i][0] = i;
    for (long j = 0; j <= n; j++) cost[0][j] = j;
    for (long i = 1; i <= n; i++) {
        for (long j = 1; j <= n; j++) {
            long change = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
            cost[i][j] = min(change, min(cost[i - 1][j], cost[i][j - 1]) + 1);
        }
    }
    return cost[n][n];
}

int main(int argc, char **argv) {
    long *cost[2001], total = 0;
    char a[2000], b[2000];
    for (long i = 0; i <= 2000; i++) cost[i] = calloc(2001, sizeof(long));
    for (long round = atol(argv[1]); round > 0; round--) {
        letters(a, 2000);
        letters(b, 2000);
        total += distance(a, b, 2000, cost);
    }
    printf("%ld\n", total);
}
