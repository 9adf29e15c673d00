// Runs random programs on the host, with a coroutine for each work-item. Vector types and conversions come before
// this text, and the programs and a `main` that calls `launch` after it.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define private
#define local
#define global
#define constant const
#define kernel
#define ONE_PER_GROUP static

#define get_local_id(dimension) ((ulong)current_item)
#define get_group_id(dimension) ((ulong)current_group)
#define barrier(fences) yield(__COUNTER__)

#define LOAD(lanes, p) ({ \
    __typeof_unqual__(*(p)) __attribute__((ext_vector_type(lanes))) loaded; \
    memcpy(&loaded, p, lanes * sizeof *(p)); \
    loaded; })
#define STORE(lanes, vector, p) ({ __auto_type stored = vector; memcpy(p, &stored, lanes * sizeof *(p)); })

#define ATOMIC(name, result) \
    static uint atomic_##name(void *p, uint value) { uint old = *(uint *)p; *(uint *)p = result; return old; }
ATOMIC(add, old + value)
ATOMIC(sub, old - value)
ATOMIC(and, old & value)
ATOMIC(or, old | value)
ATOMIC(xor, old ^ value)
ATOMIC(min, old < value ? old : value)
ATOMIC(max, old > value ? old : value)
ATOMIC(xchg, value)
#define atomic_cmpxchg(p, expected, value) atomic_xchg(p, *(p) == (expected) ? (value) : *(p))

typedef void Kernel(ulong *out, uint *counters, uchar *scratch, uint words);
typedef struct { ulong out[MOST_ITEMS]; uint counters[COUNTERS]; } Results;

enum { FINISHED = -1 };

static int current_item, current_group, reached[MOST_ITEMS];
static ucontext_t scheduler, items[MOST_ITEMS];
static char stacks[MOST_ITEMS][1 << 17];
static _Alignas(128) uchar scratch[SCRATCH_BYTES];
static Kernel *current_kernel;
static Results results;

static void yield(int place)
{
    reached[current_item] = place;
    swapcontext(&items[current_item], &scheduler);
}

static void run_item(void)
{
    current_kernel(results.out, results.counters, scratch, ARENA_WORDS);
    yield(FINISHED);
}

static void require(int condition, const char *name, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "%s isn't well-defined: %s\n", name, otherwise);
        exit(1);
    }
}

static void run(const char *name, int size, int backwards)
{
    results = (Results){};
    memset(scratch, backwards ? 0x55 : 0, sizeof scratch);
    for (int group = 0; group < GROUPS; group++) {
        current_group = backwards ? GROUPS - 1 - group : group;
        for (int i = 0; i < size; i++) {
            getcontext(&items[i]);
            items[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
            makecontext(&items[i], run_item, 0);
        }
        do {
            for (int i = 0; i < size; i++) {
                current_item = backwards ? size - 1 - i : i;
                swapcontext(&scheduler, &items[current_item]);
            }
            for (int i = 0; i < size; i++)
                require(reached[i] == reached[0], name, "a barrier diverges");
        } while (reached[0] != FINISHED);
    }
}

static void launch(const char *name, Kernel *function, int size)
{
    current_kernel = function;
    run(name, size, 0);
    Results forwards = results;
    run(name, size, 1);
    require(memcmp(&forwards, &results, sizeof results) == 0, name, "the order of work-items matters");

    for (int i = 0; i < GROUPS * size; i++)
        printf("%lu ", results.out[i]);
    for (int i = 0; i < COUNTERS; i++)
        printf("%u ", results.counters[i]);
    puts("");
}
