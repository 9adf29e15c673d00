// A table of doubles, copied by a loop whose bound depends on the work-item.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define THREE(n) 1.0 / (n), 1.0 / (n + 1), 1.0 / (n + 2)
#define NINE(n) THREE(n), THREE(n + 3), THREE(n + 6)
#define TWENTY_SEVEN(n) NINE(n), NINE(n + 9), NINE(n + 18)
constant double table[81] = {TWENTY_SEVEN(3), TWENTY_SEVEN(30), TWENTY_SEVEN(57)};

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void constant_table(global uint *a, uint k)
{
    local double copy[84];
    int lane = get_local_id(0);
    for (int row = 0; row <= 20 - lane + 3 * lane / 4; row++)
        copy[4 * row + lane] = table[4 * row + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint hash = k;
    for (int n = 0; n < 81; n++)
        hash = hash * 31 + (as_uint2(copy[n]).x ^ as_uint2(copy[n]).y);
    a[get_global_id(0)] = a[get_global_id(0)] * 31 + hash;
}
