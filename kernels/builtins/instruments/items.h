// Numbers for groups and work-items that are unique in a launch, as if all its groups were whole.
#pragma once
#include "intrinsics.h"

static inline ulong group_number(void) {
    return get_group_id(0) + get_num_groups(0) * (get_group_id(1) + (ulong)get_num_groups(1) * get_group_id(2));
}

static inline uint group_items(void) {
    return get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
}

// The record of the launch's races or counters.
PURE global uint *__vulcl_instruments(void);
