// N steps of k-means, which groups 20,000 points in space around 24 centres.
#include <stdio.h>
#include <stdlib.h>

typedef struct { double x, y, z; } Point;

enum { POINTS = 20000, CENTRES = 24 };
static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static double squared_distance(const Point *a, const Point *b) {
    double dx = a->x - b->x, dy = a->y - b->y, dz = a->z - b->z;
    return dx * dx + dy * dy + dz * dz;
}

// Moves each centre to the mean of its points, and returns the error before the move.
static double step(const Point *points, Point *centres) {
    Point sums[CENTRES] = {0};
    long counts[CENTRES] = {0};
    double error = 0;
    for (long i = 0; i < POINTS; i++) {
        long nearest = 0;
        double least = 1e30;
        for (long c = 0; c < CENTRES; c++) {
            double distance = squared_distance(&points[i], &centres[c]);
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        sums[nearest].x += points[i].x;
        sums[nearest].y += points[i].y;
        sums[nearest].z += points[i].z;
        counts[nearest]++;
        error += least;
    }
    for (long c = 0; c < CENTRES; c++) {
        if (counts[c] > 0) centres[c] = (Point){sums[c].x / counts[c], sums[c].y / counts[c], sums[c].z / counts[c]};
    }
    return error;
}

int main(int argc, char **argv) {
    Point *points = calloc(POINTS, sizeof(Point)), centres[CENTRES];
    for (long i = 0; i < POINTS; i++) {
        points[i].x = roll(1000) / 100.0;
        points[i].y = roll(1000) / 100.0;
        points[i].z = roll(1000) / 100.0;
    }
    for (long c = 0; c < CENTRES; c++) centres[c] = points[c];
    double total = 0;
    for (long round = atol(argv[1]); round > 0; round--) total += step(points, centres);
    printf("%.4f\n", total);
}
