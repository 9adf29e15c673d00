// The clocks of cl_khr_kernel_clock. No access moves across a reading.
#include "intrinsics.h"

OVERLOAD uint2 __vulcl_device_clock(void);
OVERLOAD uint2 __vulcl_lanes_clock(void);

#define CLOCK(scope, source)                                        \
    OVERLOAD uint2 clock_read_hilo_##scope(void) { return source(); } \
    OVERLOAD ulong clock_read_##scope(void) { return as_ulong(source()); }

CLOCK(device, __vulcl_device_clock)
CLOCK(work_group, __vulcl_device_clock)
CLOCK(sub_group, __vulcl_lanes_clock)
