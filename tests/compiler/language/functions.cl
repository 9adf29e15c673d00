// Structs in and out by value, C99 inline, noinline, and a kernel that calls a kernel.
//@ options -cl-opt-disable
//@ run outer
//@   out int 13 2 3 1 7
//@   value int 1
typedef struct { int cells[3]; } Triple;

__attribute__((noinline)) Triple bumped(Triple triple, int at)
{
    triple.cells[at - 1] += 12;
    return triple;
}

inline int seven(void) { return 7; }

kernel void inner(global int *out) { *out = seven(); }

kernel void outer(global int *out, int at)
{
    Triple before = {{1, 2, 3}}, after = bumped(before, at);
    for (int i = 0; i < 3; i++) out[i] = after.cells[i];
    out[3] = before.cells[0];
    inner(out + 4);
}
