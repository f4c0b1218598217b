// Counts the ways to place N queens, by backtracking.
#include <stdio.h>
#include <stdlib.h>

static long n, column[32];

static int is_safe(long row, long at) {
    for (long above = 0; above < row; above++) {
        if (column[above] == at || labs(column[above] - at) == row - above) return 0;
    }
    return 1;
}

static long place(long row) {
    if (row == n) return 1;
    long ways = 0;
    for (long at = 0; at < n; at++) {
        if (is_safe(row, at)) {
            column[row] = at;
            ways += place(row + 1);
        }
    }
    return ways;
}

int main(int argc, char **argv) {
    n = atol(argv[1]);
    printf("%ld\n", place(0));
}
