// N steps of PageRank over a sparse graph of 20,000 pages, whose links are stored in compressed rows.
#include <stdio.h>
#include <stdlib.h>

enum { PAGES = 20000 };
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static void step(const long *starts, const long *targets, double *rank, double *next) {
    for (long page = 0; page < PAGES; page++) next[page] = 0.15;
    for (long page = 0; page < PAGES; page++) {
        double share = 0.85 * rank[page] / (starts[page + 1] - starts[page]);
        for (long link = starts[page]; link < starts[page + 1]; link++) next[targets[link]] += share;
    }
    for (long page = 0; page < PAGES; page++) rank[page] = next[page];
}

int main(int argc, char **argv) {
    long *starts = calloc(PAGES + 1, sizeof(long));
    for (long page = 0; page < PAGES; page++) starts[page + 1] = starts[page] + 1 + roll(20);
    long *targets = calloc(starts[PAGES], sizeof(long));
    for (long link = 0; link < starts[PAGES]; link++) targets[link] = roll(1 + roll(PAGES));

    double *rank = calloc(PAGES, sizeof(double)), *next = calloc(PAGES, sizeof(double));
    for (long page = 0; page < PAGES; page++) rank[page] = 1;
    for (long round = atol(argv[1]); round > 0; round--) step(starts, targets, rank, next);
    printf("%.9f %.9f\n", rank[0], rank[1000]);
}
