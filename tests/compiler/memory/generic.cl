// A pointer whose address space differs by work-item. clang's attribute gives one without the feature.
//@ run any_space 3/3
//@   out int 12 22 32
//@   inout int 30 -> int 32
#define ANY __attribute__((opencl_generic))

kernel void any_space(global int *out, global int *shared)
{
    local int ours;
    int mine = 10, me = get_local_id(0);
    if (me == 1) ours = 20;
    ANY int *choices[] = {0, 0, 0};
    choices[0] = __builtin_astype(&mine, ANY int *);
    choices[1] = __builtin_astype(&ours, ANY int *);
    choices[2] = __builtin_astype(shared, ANY int *);
    *choices[me] += 1;
    __atomic_fetch_add(choices[me], 1, __ATOMIC_RELAXED);
    out[me] = me == 0 ? mine : me == 1 ? ours : *shared;
}
