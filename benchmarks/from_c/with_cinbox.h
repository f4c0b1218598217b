/* The jobs of measure.c, on the library that is built from rules.cin. */

#include "rules.h"

typedef rules_vm Instance;

static int rate(void *context, double *result) {
    *result = 1.25;
    return 0;
}

static Instance *open_instance(void) {
    rules_options options = {.host.rate = rate};
    return rules_open(&options);
}

static void load_program(Instance *vm) {}

static void close_instance(Instance *vm) { rules_close(vm); }

static double add(Instance *vm, long number) {
    int64_t sum;
    if (rules_call_add(vm, number, 1, &sum)) abort();
    return sum;
}

static double price(Instance *vm, long cents) {
    double result;
    if (rules_call_price(vm, cents, "DE", &result)) abort();
    return result;
}

static double convert(Instance *vm, long cents) {
    double result;
    if (rules_call_convert(vm, cents, &result)) abort();
    return result;
}
