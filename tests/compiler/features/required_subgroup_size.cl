// No device has sub-groups of 3, which matters only to a kernel that could tell.
//@ requires cl_intel_required_subgroup_size
//@ error kernel 'asks' requires sub-groups of 3, and the device has [
__attribute__((intel_reqd_sub_group_size(3))) kernel void ignores(global uint *out) { *out = 1; }
__attribute__((intel_reqd_sub_group_size(3))) kernel void asks(global uint *out) { *out = get_sub_group_size(); }
