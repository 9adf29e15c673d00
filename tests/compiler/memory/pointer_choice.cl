// Each work-item chooses between two arrays, in every address space.
//@ run choose 4/4
//@   inout int 0*4 -> int 1011 0 1013 0
//@   inout int 0*4 -> int 0 -982 0 -984
constant int TENS[] = {10, 10}, TWENTIES[] = {20, 20};

kernel void choose(global int *even, global int *odd)
{
    local int l0[4], l1[4];
    int p0[4] = {0}, p1[4] = {0}, me = get_local_id(0);
    bool first = me % 2 == 0;
    global int *g = first ? even : odd;
    local int *l = first ? l0 : l1;
    private int *p = first ? p0 : p1;
    constant int *c = first ? TENS : TWENTIES;
    l0[me] = l1[me] = 0;
    l[me] = me + 1;
    p[me] = 1000;
    g[me] = l0[me] - l1[me] + p0[me] - p1[me] + c[me / 2];
}
