// Sub-groups: their ids and sizes, barriers, votes and ballots.
#include "lanes.h"

PURE uint get_max_sub_group_size(void) { return FULL_SIZE; }
PURE uint get_sub_group_id(void) { return __vulcl_subgroup_id(); }
PURE uint get_sub_group_local_id(void) { return LANE; }
PURE uint get_sub_group_size(void) { return min(FULL_SIZE, group_items() - get_sub_group_id() * FULL_SIZE); }
PURE uint get_num_sub_groups(void) { return sub_groups_for(group_items()); }
PURE uint get_enqueued_num_sub_groups(void) {
    return sub_groups_for(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags) { __vulcl_subgroup_barrier(flags); }
OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    bool is_beyond = scope != __OPENCL_MEMORY_SCOPE_SUB_GROUP;
    if (is_beyond) __vulcl_fence(flags);
    __vulcl_subgroup_barrier(flags);
    if (is_beyond) __vulcl_fence(flags);
}

OVERLOAD int sub_group_any(int predicate) { return __vulcl_subgroup_ballot(predicate) != 0; }
OVERLOAD int sub_group_all(int predicate) { return !sub_group_any(!predicate); }
OVERLOAD int sub_group_non_uniform_any(int predicate) { return sub_group_any(predicate); }
OVERLOAD int sub_group_non_uniform_all(int predicate) { return sub_group_all(predicate); }
OVERLOAD int sub_group_elect(void) { return (ACTIVE_LANES & lanes_below()) == 0; }

#define ALL_EQUAL(T, ...)                                                    \
    OVERLOAD int sub_group_non_uniform_all_equal(T value) {                  \
        return sub_group_all(value == from_lane(value, ctz(ACTIVE_LANES)));  \
    }
FOR_TYPES(ALL_EQUAL)

static uint4 ballot_of(ulong lanes) { return (uint4)(as_uint2(lanes & first_lanes(FULL_SIZE)), 0, 0); }
static ulong lanes_in(uint4 ballot) { return as_ulong(ballot.xy) & first_lanes(FULL_SIZE); }

OVERLOAD uint4 sub_group_ballot(int predicate) { return ballot_of(__vulcl_subgroup_ballot(predicate)); }
PURE int sub_group_ballot_bit_extract(uint4 ballot, uint lane) { return lanes_in(ballot) >> lane & 1; }
PURE int sub_group_inverse_ballot(uint4 ballot) { return sub_group_ballot_bit_extract(ballot, LANE); }
PURE uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(lanes_in(ballot)); }
PURE uint sub_group_ballot_inclusive_scan(uint4 ballot) { return popcount(lanes_in(ballot) & first_lanes(LANE + 1)); }
PURE uint sub_group_ballot_exclusive_scan(uint4 ballot) { return popcount(lanes_in(ballot) & lanes_below()); }
PURE uint sub_group_ballot_find_lsb(uint4 ballot) { return ctz(lanes_in(ballot)); }
PURE uint sub_group_ballot_find_msb(uint4 ballot) { return last_of(lanes_in(ballot)); }

PURE uint4 get_sub_group_eq_mask(void) { return ballot_of(1ul << LANE); }
PURE uint4 get_sub_group_lt_mask(void) { return ballot_of(lanes_below()); }
PURE uint4 get_sub_group_le_mask(void) { return ballot_of(first_lanes(LANE + 1)); }
PURE uint4 get_sub_group_ge_mask(void) { return ballot_of(~lanes_below()); }
PURE uint4 get_sub_group_gt_mask(void) { return ballot_of(~first_lanes(LANE + 1)); }
