/* cinbox --build-lib rules.cin && cc host.c -L. -lrules -Wl,-rpath,. -o host && ./host */
#include <stdio.h>
#include <string.h>
#include "rules.h"

static int rate(void *context, const char *country, double *result) {
    *result = strcmp(country, "FR") == 0 ? 1.2 : 1.0;
    return 0;
}

int main(void) {
    rules_options options = {.max_instructions = 1000000, .host.rate = rate};
    rules_vm *vm = rules_open(&options);
    if (!vm) return 1;
    double price;
    if (rules_call_price(vm, -1, "FR", &price) != RULES_OK) puts(rules_error(vm));
    if (rules_call_price(vm, 1000, "FR", &price) == RULES_OK) printf("%.2f\n", price);
    rules_close(vm);
    return 0;
}
