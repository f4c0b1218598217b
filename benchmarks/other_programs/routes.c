// N runs of Dijkstra's algorithm, with a binary heap, on a random graph.
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 100000, DEGREE = 6 };

static struct { long to, length; } edges[NODES * DEGREE];
typedef struct { long cost, node; } Entry;
static Entry heap[NODES * DEGREE];
static long size, best[NODES];

static void push(long cost, long node) {
    long at = size++;
    while (at > 0 && heap[(at - 1) / 2].cost > cost) {
        heap[at] = heap[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    heap[at] = (Entry){cost, node};
}

static Entry pop(void) {
    Entry top = heap[0], last = heap[--size];
    long at = 0;
    while (2 * at + 1 < size) {
        long child = 2 * at + 1;
        if (child + 1 < size && heap[child + 1].cost < heap[child].cost) child++;
        if (heap[child].cost >= last.cost) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return top;
}

static long explore(long start) {
    for (long i = 0; i < NODES; i++) best[i] = 1000000000;
    best[start] = 0;
    push(0, start);
    long total = 0;
    while (size > 0) {
        Entry entry = pop();
        if (entry.cost > best[entry.node]) continue;
        total += entry.cost;
        for (long e = entry.node * DEGREE; e < (entry.node + 1) * DEGREE; e++) {
            long cost = entry.cost + edges[e].length;
            if (cost < best[edges[e].to]) {
                best[edges[e].to] = cost;
                push(cost, edges[e].to);
            }
        }
    }
    return total;
}

int main(int argc, char **argv) {
    long seed = 3, total = 0;
    for (long e = 0; e < NODES * DEGREE; e++) {
        seed = seed * 48271 % 2147483647;
        edges[e].to = seed % NODES;
        edges[e].length = seed % 997 + 1;
    }
    for (long start = atol(argv[1]); start > 0; start--) total += explore(start);
    printf("%ld\n", total);
}
