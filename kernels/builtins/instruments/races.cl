// What runs in a kernel that looks for data races. Only the compiler calls these, from the pass `detect_races`.
// `spirv/interface/src/races.rs` lays out the record, and `docs/contributing/instruments.md` explains the method.
//
// Each access leaves a note in its cell, and then compares itself with the notes of others. So of two accesses that
// nothing orders, the later finds the earlier, whichever that is.
#include "items.h"

// A kind of access.
enum { WRITES = 1, ATOMIC = 2, VOLATILE = 4, NEEDS_VALUE = 8, LOCAL = 16, ALIGNED = 32 };
// What a kernel has. The compiler passes constants, so the code for the others goes.
enum { HAS_ATOMICS = 1, HAS_RELEASES = 2, HAS_SUB_GROUP_BARRIERS = 4 };

// A note of an access, which is all zeros where there has been none.
typedef uint4 Note;
#define WHO x    // the work-item's number plus one, and below that a bit for a read that an atomic may race with
#define EPOCH y  // how many barriers had ordered that address space
#define DETAIL z // the site, then the sub-group barriers since the last barrier, then the fences
#define VALUE w  // a hash of what was written

#define SITES (1 << 14)
#define MOST_LANE_EPOCH 0xff
#define MOST_FENCES 0x3ff
static uint lane_epoch_of(Note note) { return note.DETAIL / SITES & MOST_LANE_EPOCH; }
static uint fences_of(Note note) { return note.DETAIL / SITES / (MOST_LANE_EPOCH + 1); }

// The notes of a cell. Reads and atomics have two each, since the work-item that writes may have made the latest.
enum { WRITER = 0, READERS = 1, UPDATERS = 3 };

typedef struct {
    ulong start, bytes, shadow;
} Region;

typedef struct {
    uint findings, item_releases, group_releases, local_shadow, local_cells, most_groups[2], region_count;
    // Atomics fall into 32 channels by their addresses. Each word has the channels that its releasers had acquired.
    uint passed_on[32];
    Region regions[];
} Header;

// The words of a work-item's release, and of a group's. An access is released if it came before the time given.
enum { CHANNELS, FENCES_IN_GROUP, FENCES_IN_DEVICE };
enum { BARRIERS = 1, ACQUIRED };

// A work-item's own state. It ends up in registers.
typedef struct {
    uint traits, global_granule, local_granule;
    uint number, first_of_group, group;
    uint local_shadow, local_cells;
    uint global_epoch, local_epoch, lane_epoch;
    // Its fences so far, and both times at its latest fence for the whole device.
    uint fences, device_fences, device_epoch;
    // The channels that it has read from since its last fence, and before that.
    uint pending, acquired;
} Item;
_Static_assert(sizeof(Item) == 64, "the compiler makes room for it");

PURE local void *__vulcl_local_pointer(uint start);
OVERLOAD uint get_max_sub_group_size(void);

static global Header *header(void) { return (global Header *)__vulcl_instruments(); }
static volatile global Note *note_at(uint unit) { return (global Note *)__vulcl_instruments() + unit; }
static volatile global uint *words_at(uint unit) { return (volatile global uint *)note_at(unit); }
static uint cell_units(private Item *item) { return item->traits & HAS_ATOMICS ? 5 : 3; }
static uint number_of(uint who) { return who / 2 - 1; }
static uint own_who(private Item *item) { return (item->number + 1) * 2; }
static bool is_in_group(private Item *item, uint who) { return number_of(who) - item->first_of_group < group_items(); }
static bool has_releases(private Item *item) { return item->traits & HAS_RELEASES && header()->item_releases; }
static volatile global uint *group_release(uint group) { return words_at(header()->group_releases + group); }

void __vulcl_race_begin(private Item *item, uint traits, uint global_granule, uint local_granule) {
    *item = (Item){traits, global_granule, local_granule};
    item->group = group_number();
    item->first_of_group = item->group * group_items();
    item->number = item->first_of_group + get_local_linear_id();
    uint place = __vulcl_dispatch_group_id(2) * header()->most_groups[1] + __vulcl_dispatch_group_id(1);
    place = place * header()->most_groups[0] + __vulcl_dispatch_group_id(0);
    item->local_cells = header()->local_cells;
    item->local_shadow = header()->local_shadow + place * item->local_cells * cell_units(item);
}

uint __vulcl_race_unique(void) { return ~(group_number() * group_items() + get_local_linear_id()); }

// Gives an empty region where the address has no shadow.
void __vulcl_race_find(private Region *found, ulong address) {
    *found = (Region){0};
#pragma nounroll
    for (uint index = 0; index < header()->region_count; index++) {
        global Region *region = &header()->regions[index];
        if (address - region->start < region->bytes) *found = (Region){region->start, region->bytes, region->shadow};
    }
}

// Whether the access of a note is this work-item's own, or a barrier lies between the two.
static bool is_before_barrier(private Item *item, Note note, uint kind) {
    // In local memory, another group's note is left from an earlier dispatch.
    if (!is_in_group(item, note.WHO)) return !note.WHO || kind & LOCAL;
    uint other = number_of(note.WHO) - item->first_of_group, own = item->number - item->first_of_group;
    bool is_before = other == own || note.EPOCH != (kind & LOCAL ? item->local_epoch : item->global_epoch);
    if (!(item->traits & HAS_SUB_GROUP_BARRIERS)) return is_before;
    bool is_earlier = lane_epoch_of(note) < item->lane_epoch || item->lane_epoch == MOST_LANE_EPOCH;
    return is_before || (is_earlier && other / get_max_sub_group_size() == own / get_max_sub_group_size());
}

// Whether its work-item or group has since released it, on a channel that this work-item has acquired.
static bool is_handed_on(private Item *item, Note note) {
    if (!has_releases(item) || !item->acquired) return false;
    bool is_near = is_in_group(item, note.WHO);
    volatile global uint *own = words_at(header()->item_releases + number_of(note.WHO));
    uint fences = own[is_near ? FENCES_IN_GROUP : FENCES_IN_DEVICE];
    if (own[CHANNELS] & item->acquired && (fences_of(note) < fences || fences == MOST_FENCES)) return true;
    volatile global uint *group = group_release(number_of(note.WHO) / group_items());
    return !is_near && group[CHANNELS] & item->acquired && note.EPOCH < group[BARRIERS];
}

static bool is_ordered(private Item *item, Note note, uint kind) {
    return is_before_barrier(item, note, kind) || is_handed_on(item, note);
}

// Makes an access the latest of a pair. The one that it displaces is kept if that may still race with a later one.
static void join(private Item *item, uint pair, Note own, uint kind) {
    Note last = *note_at(pair);
    uint seen = atomic_xchg(words_at(pair), own.WHO);
    words_at(pair)[1] = own.EPOCH;
    words_at(pair)[2] = own.DETAIL;
    // One that got in between is in the same epoch if it is in this group, and most likely at the same site.
    if (seen != last.WHO)
        last = (Note)(seen, is_in_group(item, seen) ? own.EPOCH : 0, own.DETAIL % (SITES * (MOST_LANE_EPOCH + 1)), 0);
    if (is_before_barrier(item, last, kind)) return;
    // No barrier orders another group's access, so that is worth more.
    uint kept = kind & LOCAL ? 0 : *words_at(pair + 1);
    if (!is_in_group(item, last.WHO) || !kept || is_in_group(item, kept)) *note_at(pair + 1) = last;
}

// Makes an access the latest write, and gives one of another value that it races with.
static Note overwrite(private Item *item, uint cell, Note own, uint kind) {
    Note last = *note_at(cell);
    uint value = atomic_xchg(words_at(cell) + 3, own.VALUE), who = atomic_xchg(words_at(cell), own.WHO);
    uint detail = atomic_xchg(words_at(cell) + 2, own.DETAIL);
    words_at(cell)[1] = own.EPOCH;
    if (value == own.VALUE) return 0;
    // Nothing orders a write that got in between.
    if (value != last.VALUE && who != own.WHO) return (Note)(who, 0, detail, 0);
    return is_ordered(item, last, kind) ? 0 : last;
}

// Keeps the first finding of each sort at a site.
static void report(private Item *item, uint site, Note rival, uint where, uint place) {
    volatile global uint *finding = words_at(header()->findings + 2 * site + !rival.WHO);
    if (*finding || atomic_cmpxchg(finding, 0, own_who(item))) return;
    finding[1] = rival.WHO;
    finding[2] = rival.DETAIL % SITES | where;
    finding[3] = place;
}

static void visit(private Item *item, uint cell, Note own, uint kind, uint referent, uint offset) {
    bool is_update = kind & WRITES && kind & ATOMIC, is_write = kind & WRITES && !is_update;
    bool is_written = true;
    Note rival = 0;
    if (is_write) {
        rival = overwrite(item, cell + WRITER, own, kind);
    } else {
        // This is read first, or an atomic would count its own update.
        bool is_updated = item->traits & HAS_ATOMICS && kind & LOCAL && is_in_group(item, *words_at(cell + UPDATERS));
        join(item, cell + (is_update ? UPDATERS : READERS), own, kind);
        Note written = *note_at(cell + WRITER);
        if (!is_ordered(item, written, kind)) rival = written;
        if (kind & LOCAL && kind & NEEDS_VALUE) is_written = is_updated || is_in_group(item, written.WHO);
    }
    uint first = kind & WRITES ? READERS : UPDATERS, end = is_update || own.WHO & 1 ? UPDATERS : cell_units(item);
#pragma nounroll
    for (uint index = first; index < end; index++) {
        Note note = *note_at(cell + index);
        if (!(is_update && note.WHO & 1) && !is_ordered(item, note, kind)) rival = note;
    }
    if (rival.WHO || !is_written)
        report(item, own.DETAIL % SITES, rival, kind & LOCAL ? referent << 16 : SITES, kind & LOCAL ? offset : cell);
}

// Visits the cells of the bytes from `start` on, in memory whose shadow has `cells` from the unit `shadow` on.
static void access(private Item *item, uint kind, uint site, uint value, uint shadow, uint cells, ulong start,
                   ulong bytes, uint referent, uint offset) {
    uint granule = kind & LOCAL ? item->local_granule : item->global_granule;
    uint count = ((kind & ALIGNED ? 0 : start % granule) + bytes + granule - 1) / granule;
    if (!bytes || start / granule >= cells) return;
    uint first = start / granule, index = 0;
    // Programs retry a compare-exchange with what a volatile read gave them.
    uint who = own_who(item) | (!(kind & WRITES) && kind & (ATOMIC | VOLATILE));
    uint detail = site + SITES * (item->lane_epoch + (MOST_LANE_EPOCH + 1) * item->fences);
    // A cell starts with a value of 0, which programs often write.
    Note own = (Note)(who, kind & LOCAL ? item->local_epoch : item->global_epoch, detail, value ^ 0x9e3779b9);
#pragma nounroll
    do {
        // A vector may have lanes that are never written, and never used.
        uint own_kind = index == 0 ? kind : kind & ~NEEDS_VALUE;
        visit(item, shadow + (first + index) * cell_units(item), own, own_kind, referent, offset + index * granule);
    } while (count > 1 && ++index < count && first + index < cells);
}

void __vulcl_race_global(private Item *item, uint kind, uint site, uint value, ulong address, ulong bytes,
                         private Region *region) {
    uint cells = region->bytes / item->global_granule;
    access(item, kind, site, value, region->shadow, cells, address - region->start, bytes, 0, 0);
}

void __vulcl_race_local(private Item *item, uint kind, uint site, uint value, ulong address, ulong bytes, uint referent,
                        uint offset) {
    uint start = (uint)address - (uint)(size_t)__vulcl_local_pointer(0);
    access(item, kind | LOCAL, site, value, item->local_shadow, item->local_cells, start, bytes, referent, offset);
}

void __vulcl_race_private(private Item *item, uint site, uint referent, uint is_written) {
    if (!is_written) report(item, site, 0, referent << 16, 0);
}

void __vulcl_race_fence(private Item *item, bool is_for_device) {
    item->fences = min(item->fences + 1, (uint)MOST_FENCES);
    item->acquired |= item->pending;
    if (is_for_device) item->device_fences = item->fences, item->device_epoch = item->global_epoch;
}

// A barrier hands what any work-item has acquired to its whole group.
void __vulcl_race_arrive(private Item *item) {
    uint channels = item->acquired | item->pending;
    if (has_releases(item) && channels) atomic_or(group_release(item->group) + ACQUIRED, channels);
}

void __vulcl_race_depart(private Item *item, uint flags) {
    item->global_epoch += (flags & CLK_GLOBAL_MEM_FENCE) != 0;
    item->local_epoch += (flags & CLK_LOCAL_MEM_FENCE) != 0;
    // A barrier for one space leaves the order of lanes in the other.
    if (flags & CLK_LOCAL_MEM_FENCE && flags & CLK_GLOBAL_MEM_FENCE) item->lane_epoch = 0;
    if (has_releases(item)) item->acquired |= group_release(item->group)[ACQUIRED];
}

void __vulcl_race_sub_group_barrier(private Item *item, uint flags) {
    item->lane_epoch = min(item->lane_epoch + (flags != 0), (uint)MOST_LANE_EPOCH);
}

static uint channel_of(ulong address) { return (uint)address / 4 * 0x9e3779b1 >> 27; }

// Comes before an atomic that writes.
void __vulcl_race_release(private Item *item, ulong address) {
    if (!has_releases(item) || !item->fences) return;
    uint channel = channel_of(address);
    volatile global uint *own = words_at(header()->item_releases + item->number);
    own[FENCES_IN_GROUP] = item->fences;
    own[FENCES_IN_DEVICE] = item->device_fences;
    own[CHANNELS] |= 1u << channel;
    if (item->acquired) atomic_or(header()->passed_on + channel, item->acquired);
    if (item->device_fences) {
        // Programs put the fence on either side of the barrier that collects their group.
        atomic_max(group_release(item->group) + BARRIERS, min(item->global_epoch, item->device_epoch + 1));
        atomic_or(group_release(item->group) + CHANNELS, 1u << channel);
    }
    __vulcl_fence(CLK_GLOBAL_MEM_FENCE);
}

// Follows any atomic.
void __vulcl_race_acquire(private Item *item, ulong address) {
    uint channel = channel_of(address);
    if (!has_releases(item)) return;
    __vulcl_fence(CLK_GLOBAL_MEM_FENCE);
    item->pending |= 1u << channel | ((volatile global uint *)header()->passed_on)[channel];
}
