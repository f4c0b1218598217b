// The factorials of N numbers from 2,000 up, by long multiplication in base one million, and the sums of their digits.
#include <stdio.h>
#include <stdlib.h>

enum { BASE = 1000000 };

// Multiplies in place, and returns the new number of limbs.
static long scale(long *limbs, long used, long factor) {
    long carry = 0;
    for (long i = 0; i < used; i++) {
        long product = limbs[i] * factor + carry;
        limbs[i] = product % BASE;
        carry = product / BASE;
    }
    if (carry > 0) limbs[used++] = carry;
    return used;
}

static long digit_sum(long n) {
    long *limbs = calloc(n, sizeof(long));
    limbs[0] = 1;
    long used = 1, sum = 0;
    for (long factor = 2; factor <= n; factor++) used = scale(limbs, used, factor);
    for (long i = 0; i < used; i++) {
        for (long rest = limbs[i]; rest > 0; rest /= 10) sum += rest % 10;
    }
    free(limbs);
    return sum;
}

int main(int argc, char **argv) {
    long count = atol(argv[1]), total = 0;
    for (long i = 0; i < count; i++) total += digit_sum(2000 + i);
    printf("%ld\n", total);
}
