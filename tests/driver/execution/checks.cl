// Kernels for checks.rs. Each gets two buffers of 64 ints, 64 ints of local memory, a null pointer, the number 64 and
// one more local int, and runs as one group of 64. A line with `//!` must be reported with that text, where `*` stands
// for any, and no other line may be. Even without checks, no access here would stray further than a word past the
// kernel's own memory, or than the margins of its buffers.
#define ME ((int)get_local_id(0))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define KERNEL(name) \
    kernel void name(global int *a, constant int *c, local int *tile, global int *none, int n, local int *spare)
typedef struct { int values[6]; } Six;
constant int primes[4] = {2, 3, 5, 7};

KERNEL(past_the_end) {
    a[ME + 1] = 1; //! (63, 0, 0) writes out of bounds, at byte 256 of argument 0 `a`, which has 256 bytes
}
KERNEL(before_the_start) {
    a[ME] = c[ME - 1]; //! (0, 0, 0) reads out of bounds, at byte -4 of argument 1 `c`, which has 256 bytes
}
KERNEL(two_lines) {
    if (ME == 1) a[n] = 1; //! (1, 0, 0) writes * byte 256 of argument 0 `a`
    if (ME == 2) atomic_inc(a + n + 1); //! (2, 0, 0) applies an atomic out of bounds, at byte 260 of argument 0 `a`
}
KERNEL(partly_inside) {
    if (ME == 0) vstore4((int4)1, 0, a + n - 3); //! (0, 0, 0) writes * byte 244 of argument 0 `a`
    if (ME == 1) a[0] = vload3(0, c + n - 2).z; //! (1, 0, 0) reads * byte 256 of argument 1 `c`
    if (ME == 2) *(global Six *)(a + n - 5) = *(constant Six *)c; //! (2, 0, 0) writes * byte 236 of argument 0 `a`
}
KERNEL(asynchronous) {
    event_t copy = async_work_group_copy(a + 1, tile, n, 0); //! (63, 0, 0) writes * byte 256 of argument 0 `a`
    wait_group_events(1, &copy);
}
KERNEL(null) {
    long real = (long)a / 4;
    if (ME == 0) none[real] = 1; //! (0, 0, 0) writes * of argument 3 `none`, which is null
    if (ME == 1) (n > 0 ? 0 : a)[real] = 1; //! (1, 0, 0) writes * of a null pointer
}
KERNEL(local_memory) {
    local int own[8];
    if (ME < 9) own[ME] = 1; //! (8, 0, 0) writes * byte 32 of local variable `own`, which has 32 bytes
    SYNC;
    a[ME] = own[ME % 8] + tile[ME + 1]; //! (63, 0, 0) reads * byte 256 of argument 2 `tile`, which has 256 bytes
}
KERNEL(private_memory) {
    int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
    int *chosen = ME == 5 ? first : second;
    chosen[ME == 5 ? 4 : ME % 4] = 0; //! (5, 0, 0) writes * byte 16 of private variable `first`, which has 16 bytes
    a[ME] = first[ME % 4] + second[n % 4];
}
KERNEL(unrolled) {
    int sums[4], total = 0;
    for (int i = 0; i < 4; i++) sums[i] = c[i];
    if (ME == 0) for (int i = 0; i <= 4; i++) sums[i] = n; //! (0, 0, 0) writes * byte 16 of private variable `sums`
    if (ME == 1) for (int i = 0; i <= 4; i++) total += primes[i]; //! (1, 0, 0) reads * 16 of constant variable `primes`
    a[ME] = sums[3] + total;
}
KERNEL(either_index) {
    int pair[2] = {n, ME};
    a[ME] = pair[ME == 6 ? 2 : 1]; //! (6, 0, 0) reads * byte 8 of private variable `pair`, which has 8 bytes
}
// Each bound that the compiler can prove is one too high for the check to go.
__attribute__((reqd_work_group_size(64, 1, 1)))
KERNEL(nearly_proved) {
    local int own[63];
    uint any = n + ME - 1, most = ~0u + c[0];
    if (ME == 63) own[ME] = 1; //! (63, 0, 0) writes * byte 252 of local variable `own`
    if (ME == 0) own[any & 63] = 1; //! (0, 0, 0) writes * byte 252 of local variable `own`
    if (ME == 1) own[most % 64] = 1; //! (1, 0, 0) writes * byte 252 of local variable `own`
    if (ME == 2) own[most >> 26] = 1; //! (2, 0, 0) writes * byte 252 of local variable `own`
    if (ME == 3) own[((uchar)most / 8u << 1) + 1] = 1; //! (3, 0, 0) writes * byte 252 of local variable `own`
    _Pragma("nounroll") for (int i = 0; i < 64; i++) {
        if (ME == 4) own[i] = 1; //! (4, 0, 0) writes * byte 252 of local variable `own`
    }
    SYNC;
    a[ME] = own[ME % 63];
}
void put(global int *to, int index) {
    to[index] = 1; //! kernel `in_a_function`: work-item (63, 0, 0) writes * byte 256 of argument 0 `a`
}
KERNEL(in_a_function) {
    put(a, ME + 1);
}
KERNEL(walking) {
    for (global int *p = a + ME; p <= a + n; p += n) *p = 1; //! (0, 0, 0) writes * byte 256 of argument 0 `a`
}
KERNEL(through_memory) {
    global int *volatile far = a + 1;
    local int *volatile near = spare;
    if (ME > 0) far[ME] = 1; //! (63, 0, 0) writes * byte 256 of argument 0 `a`, which has 256 bytes
    if (ME == 0) a[0] = near[1]; //! (0, 0, 0) reads * byte 4 of argument 5 `spare`, which has 4 bytes
}
KERNEL(through_an_integer) {
    *(global int *)((ulong)a + 4 * ME + 4) = 1; //! (63, 0, 0) writes * byte 256 of argument 0 `a`
}
KERNEL(searching_past_the_end) {
    ulong i = 0;
    if (ME == 0) while (i < 1ul << 31 && a[n + i % 4] != 7) i++; //! (0, 0, 0) reads * byte 256 of argument 0 `a`
    SYNC;
    if (ME == 0) a[0] = i;
}
KERNEL(one_leaves_early) {
    if (ME == 40) return;
    SYNC; //! (40, 0, 0) ends without this barrier, at which others of its group wait
    a[ME] = 1;
}
KERNEL(one_more_iteration) {
    for (int i = 0; i < n + (ME == 9); i++)
        SYNC; //! (9, 0, 0) waits at this barrier, but others of its group have ended
}
KERNEL(two_barriers) {
    if (ME != 3) {
        tile[ME] = 1;
        SYNC;
        a[ME] = tile[0];
    } else {
        SYNC; //! (3, 0, 0) waits at this barrier, but others of its group wait at another (program.cl:
    }
}

// These are right, however they look.
KERNEL(right_pointers) {
    global int *volatile from_one = a - 1;
    int own[4] = {0}, *volatile end = own + 4;
    end[-1 - ME % 4] = ME;
    from_one[ME + 1] = own[3] + (ME < 63 ? c[ME + 1] : 0);
    if (n < 0) a[n] = primes[7 - n];
}
KERNEL(right_vectors) {
    int three[3] __attribute__((aligned(16))) = {1, 2, n};
    a[ME] = vload3(0, c + n - 3).z + ((int3 *)three)[ME / n].z + ((constant int3 *)c)[ME / 4].x;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ME == 0) vstore3((int3)1, 0, a + n - 3);
}
KERNEL(right_barriers) {
    tile[ME] = n / 16;
    SYNC;
    int sum = 0;
    for (int i = 0; i < tile[ME]; i++) {
        for (int j = 0; j < ME; j++) {
            sum += j;
            if (n < 0) SYNC;
        }
        SYNC;
    }
    a[ME] = sum;
}
