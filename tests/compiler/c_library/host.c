/* Uses the library of shop.cin as hosts do: host SCENARIO. It prints each error's text, and aborts on a wrong result. */

#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "shop.h"

typedef struct {
    shop_vm *vm;
    char text[64];
    int ignores_errors;
    int code_in_output;
} Host;

static int rate(void *context, const char *country, bool is_retail, double *result) {
    assert(is_retail && shop_length(country) == strlen(country));
    *result = 1.25;
    return strcmp(country, "nowhere") ? 0 : 42;
}

static int again(void *context, int64_t depth, int64_t *result) {
    Host *host = context;
    shop_close(host->vm);
    if (!host->ignores_errors) return shop_call_nest(host->vm, depth, result);
    assert(shop_call_forever(host->vm, 0, NULL) != 0);
    shop_call_spin(host->vm);
    return 0;
}

static int greeting(void *context, const char *name, const char **result) {
    Host *host = context;
    assert(shop_call_churn(host->vm, 20000, NULL) == 0);
    snprintf(host->text, sizeof host->text, "hello, %s", name);
    *result = host->text;
    return 0;
}

static int readings(void *context, int64_t *wanted, size_t count, const double **result, size_t *result_count) {
    static const double found[] = {0.5, 0.25};
    assert(count == 2 && wanted[1] == 2);
    wanted[0] = 10;
    *result = found;
    *result_count = 2;
    return 0;
}

static void output(void *context, const char *bytes, size_t size) {
    Host *host = context;
    host->code_in_output = shop_call_count(host->vm, NULL);
    printf("output: %.*s", (int)size, bytes);
}

static shop_vm *open_for(Host *host, uint64_t mem_size, uint64_t max_instructions) {
    shop_options options = {.mem_size = mem_size, .max_instructions = max_instructions, .output = output, .context = host};
    options.host = (shop_host){.rate = rate, .again = again, .greeting = greeting, .readings = readings};
    host->vm = shop_open(&options);
    assert(host->vm);
    return host->vm;
}

static void expect(shop_vm *vm, int code, int expected) {
    assert(code == expected);
    puts(shop_error(vm));
    assert(shop_length(shop_error(vm)) == strlen(shop_error(vm)));
    assert(shop_call_count(vm, NULL) == SHOP_OK && !*shop_error(vm) && shop_length(shop_error(vm)) == 0);
}

static void values(void) {
    Host host = {0};
    shop_vm *vm = open_for(&host, 0, 0);
    static const int64_t items[] = {4, 5, 6};
    double real, reals[] = {1, 2};
    const double *scaled;
    const char *text;
    int64_t number;
    size_t count;
    bool flag;
    assert(!shop_call_price(vm, 100, "DE", &real) && real == 125);
    assert(!shop_call_price(vm, 100, NULL, NULL));
    assert(!shop_call_pick(vm, items, 3, 2, &number) && number == 6);
    assert(!shop_call_scale(vm, reals, 2, 1.5, &scaled, &count) && count == 2 && scaled[1] == 3 && reals[1] == 3);
    assert(!shop_call_scale(vm, NULL, 0, 2, &scaled, &count) && count == 0);
    assert(!shop_call_negate(vm, false, &flag) && flag);
    assert(!shop_call_shout(vm, "Zoë", &text) && host.code_in_output == SHOP_MISUSE);
    assert(!shop_call_shout(vm, text, &text) && !strcmp(text, "hello, hello, Zoë!!"));
    assert(!shop_call_total(vm, &real) && real == 10.75);
    assert(!shop_call_nest(vm, 50, &number) && number == 51);
    assert(!shop_call_depth(vm, 100000, &number) && number == 100000);
    assert(!shop_call_main(vm, &number) && number == 7);
    shop_close(vm);

    vm = shop_open(&(shop_options){.seed = 5});
    assert(!shop_call_dice(vm, &number));
    printf("%lld\n", (long long)number);
    shop_close(vm);
}

static void errors(void) {
    Host host = {0};
    shop_vm *vm = open_for(&host, 1 << 20, 50000000);
    int64_t items[] = {1}, number = -1;
    expect(vm, shop_call_price(vm, -1, "DE", NULL), SHOP_RUN_ERROR);
    expect(vm, shop_call_pick(vm, items, 1, 1, &number), SHOP_RUN_ERROR);
    expect(vm, shop_call_forever(vm, 0, &number), SHOP_STACK_OVERFLOW);
    expect(vm, shop_call_spin(vm), SHOP_INSTRUCTION_LIMIT);
    expect(vm, shop_call_leave(vm), SHOP_EXIT);
    expect(vm, shop_call_hoard(vm, 1000000), SHOP_HEAP_EXHAUSTED);
    assert(number == -1 && !shop_call_drop(vm));
    puts("-");
    expect(vm, shop_call_price(vm, 1, "nowhere", NULL), SHOP_HOST_ERROR);
    expect(vm, shop_call_pick(vm, NULL, 1, 0, NULL), SHOP_BAD_VALUE);
    expect(vm, shop_call_nap(vm), SHOP_INSTRUCTION_LIMIT);
    expect(vm, shop_call_nest(vm, 1000000, NULL), SHOP_STACK_OVERFLOW);
    assert(shop_call_pick(vm, items, SIZE_MAX, 0, NULL) == SHOP_HEAP_EXHAUSTED);
    host.ignores_errors = 1;
    assert(shop_call_nest(vm, 1, NULL) == SHOP_INSTRUCTION_LIMIT);
    shop_close(vm);

    vm = shop_open(NULL);
    expect(vm, shop_call_price(vm, 1, "DE", NULL), SHOP_HOST_ERROR);
    expect(vm, shop_call_hang_up(vm), SHOP_HOST_ERROR);
    shop_close(vm);
    assert(shop_call_count(NULL, NULL) == SHOP_MISUSE && *shop_error(NULL));
    assert(shop_length(shop_error(NULL)) == strlen(shop_error(NULL)) && shop_length(NULL) == 0);
    shop_close(NULL);
    assert(!shop_open(&(shop_options){.mem_size = 1, .output = output, .error_output = output, .context = &(Host){0}}));
}

/* The limits strike at many points of many collections, and the list must survive them all. */
static void collections(void) {
    for (uint64_t limit = 200000; limit < 3000000; limit += 200003) {
        Host host = {0};
        shop_vm *vm = open_for(&host, 1 << 22, limit);
        int64_t sum;
        for (int part = 0; part < 20; part++) assert(!shop_call_hoard(vm, 100));
        for (int round = 0; round < 20; round++) assert(shop_call_churn(vm, 1 << 30, NULL) == SHOP_INSTRUCTION_LIMIT);
        assert(!shop_call_churn(vm, 0, &sum) && sum == 2000);
        shop_close(vm);
    }
    shop_vm *vm = shop_open(&(shop_options){.mem_size = 1 << 17});
    int64_t sum;
    for (int round = 1; round <= 50; round++) {
        assert(!shop_call_hoard(vm, 1) && shop_call_dive(vm, 0, NULL) == SHOP_STACK_OVERFLOW);
        assert(!shop_call_churn(vm, 0, &sum) && sum == round);
    }
    shop_close(vm);
}

static void *work(void *unused) {
    Host host = {0};
    shop_vm *vm = open_for(&host, 1 << 24, 0);
    int64_t number;
    for (int round = 1; round <= 20; round++) {
        assert(!shop_call_count(vm, &number) && number == round);
        assert(!shop_call_price(vm, round, "DE", NULL));
        assert(!shop_call_nest(vm, 5, &number) && number == 6);
        assert(shop_call_nest(vm, 1000000, NULL) == SHOP_STACK_OVERFLOW);
    }
    assert(!shop_call_depth(vm, 100000, &number));
    assert(shop_call_forever(vm, 0, NULL) == SHOP_STACK_OVERFLOW);
    shop_close(vm);
    return NULL;
}

static void threads(void) {
    pthread_t workers[8];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    for (int i = 0; i < 8; i++) assert(!pthread_create(&workers[i], &small, work, NULL));
    for (int i = 0; i < 8; i++) pthread_join(workers[i], NULL);
}

static long mapped_pages(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages;
}

static void cycles(void) {
    long before = mapped_pages();
    for (int cycle = 0; cycle < 3000; cycle++) {
        Host host = {0};
        shop_vm *vm = open_for(&host, 0, 0);
        assert(shop_call_price(vm, cycle % 2 - 1, "DE", NULL) == (cycle % 2 ? SHOP_OK : SHOP_RUN_ERROR));
        shop_close(vm);
    }
    assert(mapped_pages() - before < 1000);
}

static void ignore(int signal) {}

static double milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* The host's own signals do not cut a sleep short. */
static void signals(void) {
    shop_vm *vm = shop_open(NULL);
    struct timeval often = {.tv_usec = 5000};
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    double start = milliseconds_now();
    assert(!shop_call_doze(vm, 100) && milliseconds_now() - start >= 100);
    shop_close(vm);
}

int main(int count, char **words) {
    const char *names[] = {"values", "errors", "collections", "threads", "cycles", "signals"};
    void (*scenarios[])(void) = {values, errors, collections, threads, cycles, signals};
    for (int i = 0; i < 6; i++) {
        if (strcmp(words[1], names[i])) continue;
        scenarios[i]();
        return 0;
    }
    return 1;
}
