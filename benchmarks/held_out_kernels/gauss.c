// N systems of 200 linear equations, solved by Gaussian elimination with partial pivoting.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 200 };
static double a[SIZE][SIZE + 1], x[SIZE];
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static void solve(void) {
    for (long k = 0; k < SIZE; k++) {
        long pivot = k;
        for (long i = k + 1; i < SIZE; i++) {
            if (fabs(a[i][k]) > fabs(a[pivot][k])) pivot = i;
        }
        for (long j = k; j <= SIZE; j++) {
            double held = a[k][j];
            a[k][j] = a[pivot][j];
            a[pivot][j] = held;
        }
        for (long i = k + 1; i < SIZE; i++) {
            double factor = a[i][k] / a[k][k];
            for (long j = k; j <= SIZE; j++) a[i][j] -= factor * a[k][j];
        }
    }
    for (long i = SIZE - 1; i >= 0; i--) {
        double rest = a[i][SIZE];
        for (long j = i + 1; j < SIZE; j++) rest -= a[i][j] * x[j];
        x[i] = rest / a[i][i];
    }
}

int main(int argc, char **argv) {
    double total = 0;
    for (long round = atol(argv[1]); round > 0; round--) {
        for (long i = 0; i < SIZE; i++) {
            for (long j = 0; j <= SIZE; j++) a[i][j] = roll(2001) - 1000;
        }
        solve();
        for (long i = 0; i < SIZE; i++) total += x[i];
    }
    printf("%.6f\n", total);
}
