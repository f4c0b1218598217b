// N grids of 200 by 200, whose sites open at random until top and bottom meet, as found by union-find.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 200, TOP = SIDE * SIDE, BOTTOM = TOP + 1 };
static long parent[BOTTOM + 1], weight[BOTTOM + 1];
static bool opened[TOP];
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static long find(long site) {
    while (parent[site] != site) {
        parent[site] = parent[parent[site]];
        site = parent[site];
    }
    return site;
}

static void unite(long a, long b) {
    a = find(a);
    b = find(b);
    if (a == b) return;
    long small = weight[a] < weight[b] ? a : b;
    long large = a + b - small;
    parent[small] = large;
    weight[large] += weight[small];
}

static long sites_needed(void) {
    for (long site = 0; site <= BOTTOM; site++) {
        parent[site] = site;
        weight[site] = 1;
    }
    for (long site = 0; site < TOP; site++) opened[site] = false;
    long count = 0;
    while (find(TOP) != find(BOTTOM)) {
        long site = roll(TOP), column = site % SIDE;
        if (opened[site]) continue;
        opened[site] = true;
        count++;
        if (site < SIDE) unite(site, TOP);
        else if (opened[site - SIDE]) unite(site, site - SIDE);
        if (site >= TOP - SIDE) unite(site, BOTTOM);
        else if (opened[site + SIDE]) unite(site, site + SIDE);
        if (column > 0 && opened[site - 1]) unite(site, site - 1);
        if (column < SIDE - 1 && opened[site + 1]) unite(site, site + 1);
    }
    return count;
}

int main(int argc, char **argv) {
    long total = 0;
    for (long round = atol(argv[1]); round > 0; round--) total += sites_needed();
    printf("%ld\n", total);
}
