// No device has sub-groups of 3. That fails even a kernel that calls no sub-group function, which may count on its lanes.
//@ requires cl_intel_required_subgroup_size
//@ error kernel 'asks' requires sub-groups of 3, and the device has [
__attribute__((intel_reqd_sub_group_size(3))) kernel void asks(global uint *out) { *out = 1; }
