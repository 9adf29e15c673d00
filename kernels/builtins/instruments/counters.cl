// What runs in a kernel that counts what it does. Only the compiler calls these, from the pass `count_work`.
// `spirv/interface/src/counters.rs` lays out the record.
#include "items.h"

#define STRIPES 16
#define ROWS 16
#define ROW_ITEMS 32

void __vulcl_count_address(private uint *probe, ulong address) { *probe = *probe ? *probe : address; }

void __vulcl_count_branch(private uint *probe, bool is_taken) { *probe = *probe * 0x9e3779b1 + (is_taken ? 3 : 1) | 1; }

void __vulcl_count_total(uint counter, uint counters, uint count) {
    volatile global uint *total = __vulcl_instruments() + 1 + 2 * ((uint)group_number() % STRIPES * counters + counter);
    if (count && atomic_add(total, count) + count < count) atomic_inc(total + 1);
}

// Where this work-item's probes go, or 0 if it isn't in a row that is probed.
uint __vulcl_count_place(uint counters, uint probes) {
    ulong item = group_number() * group_items() + get_local_linear_id();
    uint row = item / ROW_ITEMS, spacing = *__vulcl_instruments(), sample = row / spacing;
    // The rows lie at scattered places in their stretches, so that not all are at the same edge of a grid.
    bool is_probed = sample < ROWS && row % spacing == (sample + 1) * 0x9e3779b1 % spacing;
    return is_probed ? 1 + 2 * STRIPES * counters + (sample * ROW_ITEMS + (uint)item % ROW_ITEMS) * probes : 0;
}

void __vulcl_count_probe(uint place, uint index, uint probe) {
    if (place) __vulcl_instruments()[place + index] = probe;
}
