/* Prints one figure for an embedded language, whose header the macro JOBS names: measure JOB ROUNDS
 * Times are the processor's, with the kernel's share. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include JOBS

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* A figure of /proc/self/status, in KiB. */
static double status(const char *name) {
    char line[256];
    double figure = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, file)) {
        if (!strncmp(line, name, strlen(name))) figure = atof(line + strlen(name));
    }
    fclose(file);
    return figure;
}

static Instance *new_instance(int is_used) {
    Instance *instance = open_instance();
    if (is_used) {
        load_program(instance);
        price(instance, 100);
    }
    return instance;
}

static inline double time_calls(double (*call)(Instance *, long), long rounds) {
    Instance *instance = new_instance(1);
    double start = nanoseconds();
    for (long round = 0; round < rounds; round++) call(instance, round);
    return (nanoseconds() - start) / rounds;
}

static double time_instances(int is_used, long rounds) {
    double start = nanoseconds();
    for (long round = 0; round < rounds; round++) close_instance(new_instance(is_used));
    return (nanoseconds() - start) / rounds / 1000;
}

static double weigh_instances(const char *figure, int is_used, long rounds) {
    new_instance(is_used);
    double before = status(figure);
    for (long round = 0; round < rounds; round++) new_instance(is_used);
    return (status(figure) - before) / rounds;
}

static double measure(const char *job, long rounds) {
    int is_used = strstr(job, "-used") != NULL;
    if (!strcmp(job, "add")) return time_calls(add, rounds);
    if (!strcmp(job, "price")) return time_calls(price, rounds);
    if (!strcmp(job, "convert")) return time_calls(convert, rounds);
    if (strstr(job, "open")) return time_instances(is_used, rounds);
    if (strstr(job, "resident")) return weigh_instances("RssAnon:", is_used, rounds);
    if (strstr(job, "tables")) return weigh_instances("VmPTE:", is_used, rounds);
    time_calls(price, rounds);
    return status("VmHWM:") / 1024;
}

int main(int count, char **words) {
    printf("%f\n", measure(words[1], atol(words[2])));
    return 0;
}
