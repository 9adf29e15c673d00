/* What the benchmark programs share. Each prints "name value [digest]" a line, where a lower value is better.
 * A digest sums up the results of the work, and tools/bench compares it with the other driver's. */
#pragma once
#include "client.h"
#include <time.h>

static inline double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* The same numbers in every run, from 0 to 2^24. */
static inline unsigned draw(void) {
    static unsigned state = 2463534242u;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return state >> 8;
}

/* Of floats or doubles from 0 to 1. */
static inline cl_mem random_buffer(size_t count, size_t size) {
    void *values = malloc(count * size);
    for (size_t i = 0; i < count; i++)
        if (size == sizeof(float)) ((float *)values)[i] = draw() * 0x1p-24f;
        else ((double *)values)[i] = draw() * 0x1p-24;
    cl_mem made = buffer(count * size, values);
    free(values);
    return made;
}

/* Weighs each magnitude by its place, so that values in the wrong places show too. */
static inline double digest(cl_mem results, size_t count, size_t size) {
    void *values = malloc(count * size);
    double sum = 0;
    read_buffer(results, count * size, values);
    for (size_t i = 0; i < count; i++)
        sum += __builtin_fabs(size == sizeof(float) ? ((float *)values)[i] : ((double *)values)[i]) * (1 + i % 251);
    free(values);
    return sum;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

enum { TIMED_ROUNDS = 6 };

/* Microseconds for one call of `enqueue`: the median of five rounds of `repeats` calls, after a round to warm up. */
static inline double timed(void (*enqueue)(void *), void *work, int repeats) {
    double rounds[TIMED_ROUNDS];
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        double start = seconds(CLOCK_MONOTONIC);
        for (int i = 0; i < repeats; i++) enqueue(work);
        CHECK(clFinish(queue));
        rounds[round] = (seconds(CLOCK_MONOTONIC) - start) * 1e6 / repeats;
    }
    qsort(rounds + 1, TIMED_ROUNDS - 1, sizeof *rounds, ascending);
    return rounds[TIMED_ROUNDS / 2];
}

struct launch {
    cl_kernel kernel;
    /* A height of 1 makes the range one-dimensional. A group width of 0 leaves the group size to the driver. */
    size_t global[2], group[2];
};

static inline void enqueue_launch(void *work) {
    struct launch *it = work;
    const size_t *group = it->group[0] ? it->group : NULL;
    CHECK(clEnqueueNDRangeKernel(queue, it->kernel, it->global[1] > 1 ? 2 : 1, NULL, it->global, group, 0, NULL, NULL));
}

/* Whether the command line asks for problems that suit a CPU. */
static inline int is_small(int argc, char **argv) { return strcmp(argv[argc - 1], "small") == 0; }
