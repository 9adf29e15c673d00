// Each kernel runs in two groups of 64, on buffers of 1,024 zeros. `same` is `a` again.
// A BUG must be reported with these words, and with exactly the lines that end in `//!`. A RIGHT kernel gets no report.
#define PARAMETERS global int *a, global int *b, global int *same, local int *scratch, int n
#define BUG(name, words) kernel void name(PARAMETERS)
#define RIGHT(name) kernel void name(PARAMETERS)
#define ID get_global_id(0)
#define ME get_local_id(0)
#define GROUP get_group_id(0)
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE

typedef struct { int key; char tag; float weight; } Entry;

// Local memory

BUG(read_after_write, "of local variable `tile`") {
    local int tile[64];
    tile[ME] = ID; //!
    a[ID] = tile[63 - ME]; //!
}

BUG(write_after_read, "of argument 3 `scratch`") {
    for (int round = 0; round < n / 16; round++) {
        scratch[ME] = round + ME; //!
        barrier(LOCAL);
        a[ID] += scratch[63 - ME]; //!
    }
}

BUG(two_writers, "writes byte 0 of local variable `winner`") {
    local int winner;
    if (ME == 3 || ME == 40) winner = ME; //!
    barrier(LOCAL);
    a[ID] = winner;
}

BUG(lanes_in_step, "of the same group") {
    volatile local int *sums = scratch;
    sums[ME] = ME;
    barrier(LOCAL);
    if (ME < 2) sums[ME] += sums[ME + 2]; //!
    if (ME == 0) a[GROUP] = sums[0] + sums[1]; //!
}

BUG(scan_in_place, "data race") {
    scratch[ME] = 1;
    for (int step = 1; step < n; step *= 2) {
        barrier(LOCAL);
        if (ME >= step) scratch[ME] += scratch[ME - step]; //!
    }
}

BUG(barrier_for_global_memory, "`scratch`") {
    scratch[ME] = ME; //!
    barrier(GLOBAL);
    a[ID] = scratch[ME ^ 1]; //!
}

BUG(fence_for_a_barrier, "`scratch`") {
    scratch[ME] = ME; //!
    mem_fence(LOCAL);
    a[ID] = scratch[ME ^ 32]; //!
}

BUG(broadcast, "local variable `pivot`") {
    local int pivot;
    if (ME == 0) pivot = n; //!
    a[ID] = pivot; //!
}

BUG(last_reader_writes, "work-item (63, 0, 0)") {
    if (ME == 0) *scratch = 1;
    barrier(LOCAL);
    if (GROUP == 0) a[ID] = *scratch; //!
    if (ID == 63) *scratch = 2; //!
}

BUG(bins_cleared_late, "applies an atomic to") {
    scratch[ME] = 0; //!
    atomic_inc(&scratch[63 - ME]); //!
}

BUG(bins_read_early, "applies an atomic to") {
    scratch[ME] = 0;
    barrier(LOCAL);
    atomic_inc(&scratch[ME % 4]); //!
    if (ME < 4) a[ID] = scratch[ME]; //!
}

BUG(copy_not_awaited, "`scratch`") {
    event_t copied = async_work_group_copy(scratch, b, 64, 0); //!
    a[ID] = scratch[63 - ME]; //!
    wait_group_events(1, &copied);
}

BUG(halo_off_by_one, "byte 256 of local variable `row`") {
    local int row[66];
    row[ME + 1] = ME; //!
    if (ME == 0) row[64] = -1; //!
    barrier(LOCAL);
    a[ID] = row[ME + 1];
}

// Global memory

BUG(lost_update, "byte 0 of argument 1 `b`") {
    if (ME == 0) *b += 1; //!
}

BUG(local_id_for_global, "of another group") {
    b[ME] = ID; //!
}

BUG(stencil_in_place, "argument 1 `b`") {
    int sum = b[ID] + b[ID + 2]; //!
    b[ID + 1] = sum + 1; //!
}

BUG(one_buffer_twice, "argument 2 `same` (also argument 0 `a`)") {
    int next = a[ID + 1]; //!
    same[ID] = next + 1; //!
}

BUG(barrier_between_groups, "of another group") {
    b[ID] = ID; //!
    barrier(GLOBAL);
    a[ID] = b[127 - ID]; //!
}

BUG(barrier_for_local_memory, "of the same group") {
    b[ID] = ID; //!
    barrier(LOCAL);
    a[ID] = b[ID ^ 1]; //!
}

BUG(total_cleared_by_one_group, "of another group") {
    if (ID == 0) *b = 0; //!
    barrier(GLOBAL);
    atomic_inc(b); //!
}

BUG(total_read_early, "applies an atomic to") {
    atomic_inc(b); //!
    if (ID == 127) *a = *b; //!
}

BUG(flag_without_a_release, "byte 4 of argument 0 `a`") {
    if (ID == 0) a[1] = 5; //!
    if (ME == 0 && atomic_inc(b) < 2 && GROUP == 1) a[2] = a[1]; //!
}

BUG(fence_before_the_data, "of another group") {
    if (ME != 0) return;
    mem_fence(GLOBAL);
    a[GROUP] = 1; //!
    if (atomic_inc(b) == 1) {
        mem_fence(GLOBAL);
        b[1] = a[1 - GROUP]; //!
    }
}

BUG(flag_without_an_acquire, "of another group") {
    if (ME != 0) return;
    a[GROUP] = 1; //!
    mem_fence(GLOBAL);
    if (atomic_inc(b) == 1) b[1] = a[1 - GROUP]; //!
}

BUG(two_locks, "byte 0 of argument 0 `a`") {
    if (ME != 0 || atomic_cmpxchg(b + GROUP, 0, 1)) return;
    mem_fence(GLOBAL);
    *a += 1; //!
    mem_fence(GLOBAL);
    atomic_xchg(b + GROUP, 0);
}

BUG(byte_within_a_word, "byte 5 of argument 1 `b`") {
    if (ID == 0) b[1] = 7; //!
    if (ID == 70) ((global char *)b)[5] = 1; //!
}

BUG(vectors_overlap, "argument 1 `b`") {
    vstore4((int4)ID, 0, b + 3 * ID); //!
}

BUG(structs_collide, "argument 1 `b`") {
    Entry own = {ID, 'x', 1};
    ((global Entry *)b)[ID / 2] = own; //!
}

BUG(bits_of_one_word, "argument 1 `b`") {
    b[ID / 32] |= 1 << ID % 32; //!
}

BUG(chosen_pointer, "data race") {
    global int *to = ME % 2 ? a : b;
    *to = ID; //!
}

// Memory that nothing has written

BUG(half_a_tile, "of argument 3 `scratch`, which nothing has written") {
    if (ME < 32) scratch[ME] = 1;
    barrier(LOCAL);
    a[ID] = scratch[ME]; //!
}

BUG(bins_never_cleared, "local variable `bins`, which nothing has written") {
    local int bins[4];
    atomic_inc(&bins[ME % 4]); //!
}

BUG(sum_never_cleared, "private variable `sum`") {
    int sum;
    for (int i = 0; i < n; i++)
        sum += b[i]; //!
    a[ID] = 1;
}

BUG(set_on_one_path, "private variable `value`") {
    int value;
    if (ID != 77) value = 1;
    a[ID] = value; //!
}

BUG(array_too_short, "private variable `window`") {
    int window[8];
    for (int i = 0; i < n / 16; i++) window[i] = i;
    a[ID] = window[ME % 8]; //!
}

bool look_up(int key, private int *found) {
    if (key % 2) *found = key;
    return key % 2;
}

BUG(result_not_checked, "private variable `found`") {
    int found;
    look_up(ID, &found);
    a[ID] = found; //!
}

// Kernels without a fault

RIGHT(reduction) {
    scratch[ME] = b[ID];
    for (int step = 32; step > 0; step /= 2) {
        barrier(LOCAL);
        if (ME < step) scratch[ME] += scratch[ME + step];
    }
    if (ME == 0) a[GROUP] = *scratch;
}

RIGHT(same_value) {
    local Entry shared;
    Entry own = {n, 'x', 1};
    shared = own;
    *b = 1;
    b[1] = 0;
    barrier(LOCAL);
    a[ID] = shared.key;
}

RIGHT(neighbouring_bytes_and_lanes) {
    ((global char *)b)[ID] = ID;
    global int4 *vector = (global int4 *)a + ID / 2;
    if (ID % 2) (*vector).y += 1;
    else (*vector).x += 2;
}

RIGHT(global_memory_within_a_group) {
    b[ID] = ID;
    barrier(GLOBAL);
    a[ID] = b[ID ^ 63];
}

RIGHT(histogram) {
    scratch[ME] = 0;
    barrier(LOCAL);
    atomic_inc(&scratch[ID % 5]);
    barrier(LOCAL);
    atomic_add(&a[ME], scratch[ME]);
}

RIGHT(compare_exchange_loop) {
    volatile global int *most = a;
    for (int old = *most, tries = 0; old < (int)ID && tries < 1000; tries++) old = atomic_cmpxchg(most, old, ID);
}

RIGHT(last_group_sums) {
    local int is_last;
    a[ID] = ID;
    barrier(GLOBAL);
    if (ME == 0) {
        mem_fence(GLOBAL);
        is_last = atomic_inc(b) == 1;
        mem_fence(GLOBAL);
    }
    barrier(LOCAL | GLOBAL);
    if (is_last) b[1 + ME] = a[ME] + a[64 + ME];
}

RIGHT(one_lock) {
    for (int tries = 0; ME == 0 && tries < 1000; tries++) {
        if (atomic_cmpxchg(b, 0, 1)) continue;
        mem_fence(GLOBAL);
        *a += 1;
        mem_fence(GLOBAL);
        atomic_xchg(b, 0);
        break;
    }
}

RIGHT(awaited_copy) {
    event_t copied = async_work_group_copy(scratch, b, 64, 0);
    wait_group_events(1, &copied);
    a[ID] = scratch[63 - ME];
}

RIGHT(guarded_read) {
    local int only_for_some;
    if (n == 1) only_for_some = 1;
    barrier(LOCAL);
    a[ID] = n == 1 ? only_for_some : 0;
}

RIGHT(private_memory_in_parts) {
    float4 vector;
    Entry entry, copy;
    int found, list[4];
    vector.x = ID, vector.y = n;
    entry.key = ID;
    copy = entry;
    for (int i = 0; i < 4; i++) list[i] = i;
    float whole, sine = sincos(vector.x, &whole);
    a[ID] = vector.x + vector.y + copy.key + list[ME % 4] + (look_up(ID, &found) ? found : 0) + sine + whole;
}

#ifdef __opencl_c_subgroups

BUG(beyond_the_sub_group, "of the same group") {
    scratch[ME] = ME; //!
    sub_group_barrier(LOCAL);
    a[ID] = scratch[63 - ME]; //!
}

RIGHT(within_the_sub_group) {
    scratch[ME] = ME;
    sub_group_barrier(LOCAL);
    a[ID] = scratch[ME ^ 1] + work_group_reduce_add(1);
}

BUG(release_to_the_group_alone, "of another group") {
    if (ME != 0) return;
    a[GROUP] = 1; //!
    if (atomic_fetch_add_explicit((global atomic_int *)b, 1, memory_order_acq_rel, memory_scope_work_group))
        b[1] = a[1 - GROUP]; //!
}

RIGHT(release_and_acquire) {
    if (ME != 0) return;
    a[GROUP] = 1;
    if (atomic_fetch_add_explicit((global atomic_int *)b, 1, memory_order_acq_rel, memory_scope_device)) b[1] = a[1 - GROUP];
}

global int calls;

BUG(program_variable, "the program's variables") {
    calls++; //!
}

BUG(generic_pointer, "data race") {
    int *place = ME % 2 ? (int *)scratch : (int *)b;
    *place = ID; //!
}

#endif
