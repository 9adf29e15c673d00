// What runs in a kernel that has a time limit or checks. Only the compiler calls these, from the pass `add_guards`.
// `spirv/interface/src/guard/mod.rs` lays out the records for the driver's side.
#include "intrinsics.h"

// A work-item polls after about this many instructions. A poll may cross the bus to the host.
#define FUEL (1 << 17)
#define MOST_FAULTS 16

typedef struct {
    uint site; // plus one; 0 where there is no fault
    uint subject;
    ulong offset;
} Fault;

typedef struct {
    ulong was_stopped;
    struct { Fault fault; ulong global_id[3]; } faults[MOST_FAULTS];
} Report;

typedef struct {
    uint started, last_flag, padding[30];
    struct { uint cancel, padding[31]; } flags[];
} Signals;

enum { STARTED = 1, FAULTED = 2, STOPPED = 4 };

typedef struct {
    ulong report, signals;
    uint state;
    uint faults;
    uint reported_sites[];
} Control;

// A work-item's own state. It ends up in registers.
typedef struct {
    // Volatile, so that it stays one variable. Three phis at every access would be slow for Vulkan drivers to compile.
    volatile Fault fault;
    int fuel;
    uint is_stopped;
    uint status;
    uint polls;
} Item;
_Static_assert(sizeof(Item) == 32, "the compiler makes room for it");

// A group's shared state, in a kernel whose barriers have been joined into one rendezvous.
typedef struct {
    uint leader_place;
    uint status; // bit 0 says to leave; the rest counts work-items that were somewhere other than the leader
} Rendezvous;

// The offset of the `Rendezvous` in local memory. If the kernel leaves no room this is 0, and its bytes are borrowed.
PURE uint __vulcl_rendezvous_start(void);
PURE local Rendezvous *__vulcl_local_pointer(uint start);

// An object that a pointer of unknown origin may point into.
typedef struct {
    ulong start, size, referent;
} Extent;

// Without device addresses each record has a descriptor of its own, so the compiler must know which a pointer leads to.
PURE global Control *__vulcl_control(void);
PURE global Report *__vulcl_report(ulong address);
PURE volatile global Signals *__vulcl_signals(ulong address);

static global Control *control(void) { return __vulcl_control(); }
static volatile global Signals *signals(void) { return __vulcl_signals(control()->signals); }
static uint state(void) { return *(volatile global uint *)&control()->state; }
static bool is_leader(void) { return get_local_linear_id() == 0; }

// Tells whether this work-item was the one that set them. Most find them set, and so skip the atomic.
static bool set_bits(volatile global uint *word, uint bits) {
    return !(*word & bits) && !(atomic_or(word, bits) & bits);
}

static void announce_start(void) {
    if (set_bits(&control()->state, STARTED)) signals()->started = 1;
}

void __vulcl_guard_begin(private Item *item) {
    item->is_stopped = item->status = item->polls = 0;
    item->fault.site = 0;
    item->fault.subject = 0;
    item->fault.offset = 0;
}

void __vulcl_guard_begin_polls(private Item *item, bool has_time_limit) {
    // The groups that start after a stop give up in their first iteration.
    item->fuel = state() & STOPPED ? 0 : FUEL;
    if (!has_time_limit) return;
    // This picks a few work-items without asking how they are grouped, so the launch stays free to choose the groups.
    uint sum = __vulcl_dispatch_global_id(0) + __vulcl_dispatch_global_id(1) + __vulcl_dispatch_global_id(2);
    if (sum % 1024 == 0) announce_start();
    // A vast range of short loops would never poll otherwise.
    if (sum % 4096 == 4095) item->fuel = 0;
}

bool __vulcl_guard_poll_is_due(private Item *item, int cost) { return (item->fuel -= cost) < 0; }

// A device may go on reading a flag from its cache. The top bits of a float give eight flags for each doubling.
static bool is_cancelled(private Item *item) {
    uint flag = (as_uint((float)++item->polls) - as_uint(1.0f)) >> 20, last = signals()->last_flag;
    return signals()->flags[flag < last ? flag : last].cancel;
}

// A loop may be waiting for a store that a fault suppressed, so a fault stops long loops too.
bool __vulcl_guard_must_stop(private Item *item, bool has_time_limit) {
    item->fuel = FUEL;
    // Groups may start in any order.
    if (has_time_limit) announce_start();
    item->is_stopped =
        item->fault.site || state() & (FAULTED | STOPPED) || (has_time_limit && is_cancelled(item));
    return item->is_stopped;
}

void __vulcl_guard_end(private Item *item) {
    if (item->is_stopped && set_bits(&control()->state, STOPPED)) __vulcl_report(control()->report)->was_stopped = 1;
    if (!item->fault.site) return;
    set_bits(&control()->state, FAULTED);
    uint site = item->fault.site - 1;
    if (!set_bits(&control()->reported_sites[site / 32], 1u << site % 32)) return;
    uint place = atomic_inc(&control()->faults);
    if (place >= MOST_FAULTS) return;
    global Report *report = __vulcl_report(control()->report);
    report->faults[place].fault = (Fault){site + 1, item->fault.subject, item->fault.offset};
    report->faults[place].global_id[0] = get_global_id(0);
    report->faults[place].global_id[1] = get_global_id(1);
    report->faults[place].global_id[2] = get_global_id(2);
}

// Keeps the first fault, as later ones often follow from it.
void __vulcl_guard_note(private Item *item, uint site, uint subject, ulong offset) {
    uint old_site = item->fault.site, old_subject = item->fault.subject;
    ulong old_offset = item->fault.offset;
    item->fault.site = old_site ? old_site : site + 1;
    item->fault.subject = old_site ? old_subject : subject;
    item->fault.offset = old_site ? old_offset : offset;
}

// The limit is loop-invariant, which leaves one comparison for each access. A size of ULONG_MAX means no bounds.
bool __vulcl_guard_fits(ulong offset, ulong bytes, ulong size) {
    return (offset < (bytes > size ? 0 : size - bytes + 1)) | ((bytes == 0) | (size == ULONG_MAX));
}

void __vulcl_guard_check_witness(private Item *item, uint site, uint referent, ulong offset, ulong size, ulong bytes) {
    if (!__vulcl_guard_fits(offset, bytes, size)) __vulcl_guard_note(item, site, referent, offset);
}

// Tells whether the bytes lie within one of the objects. If not, it notes a fault at the nearest.
bool __vulcl_guard_search(private Item *item, uint site, private const Extent *extents, uint count, ulong address,
                          ulong bytes) {
    uint nearest = 0;
    ulong least = ULONG_MAX;
    for (uint index = 0; index < count; index++) {
        ulong offset = address - extents[index].start, size = extents[index].size;
        if (__vulcl_guard_fits(offset, bytes, size)) return true;
        ulong distance = (long)offset < 0 ? -offset : offset + bytes - size;
        if (distance < least) least = distance, nearest = index;
    }
    __vulcl_guard_note(item, site, extents[nearest].referent, address - extents[nearest].start);
    return false;
}

void __vulcl_guard_begin_rendezvous(void) {
    if (__vulcl_rendezvous_start() != 0 && is_leader()) __vulcl_local_pointer(__vulcl_rendezvous_start())->status = 0;
}

// Every work-item of a group comes here, from a barrier or from the end; `place` is the site of either. All get the
// same answer: whether to leave the kernel. Each word is written on one side of a barrier and read on the other.
bool __vulcl_guard_rendezvous(private Item *item, uint place, uint end, uint flags, bool has_checks) {
    const uint nowhere = UINT_MAX;
    // Another work-item may be spinning until this one makes a store that was suppressed.
    if (item->fault.site) set_bits(&control()->state, FAULTED);

    local Rendezvous *group = __vulcl_local_pointer(__vulcl_rendezvous_start());
    bool is_borrowed = __vulcl_rendezvous_start() == 0;
    Rendezvous covered = {0};
    if (is_borrowed) {
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);
        if (is_leader()) covered = *group, group->status = item->status;
    }
    if (is_leader()) group->leader_place = item->is_stopped ? nowhere : place;
    __vulcl_barrier(flags);

    uint leader_place = group->leader_place;
    bool is_apart = !item->is_stopped && leader_place != nowhere && leader_place != place;
    if (has_checks && is_apart) __vulcl_guard_note(item, place, leader_place, 0);
    if (item->is_stopped || (has_checks && is_apart)) {
        atomic_or(&group->status, 1);
    } else if (is_apart) {
        // Most devices tolerate a divergent barrier, so a kernel with only a time limit goes on too.
        atomic_add(&group->status, 2);
    }
    __vulcl_barrier(CLK_LOCAL_MEM_FENCE);

    uint status = group->status;
    if (is_borrowed) {
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);
        if (is_leader()) *group = covered;
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);
    }
    bool all_have_ended = place == end && status == item->status;
    item->status = status;
    return status & 1 || all_have_ended;
}
