// Mesa removes a conversion to float and back, unless it is told not to.
//@ run there_and_back
//@   inout int 16777217 -16777219 -> 16777216 -16777220
//@   inout uint 16777217 -> 16777216
//@   inout ulong 184889206586 -> 184889212928
//@   inout float 2.5 -> 2
kernel void there_and_back(global int *ints, global uint *words, global ulong *longs, global float *floats)
{
    ints[0] = (float)ints[0];
    ints[1] = (float)ints[1];
    words[0] = (float)words[0];
    longs[0] = (float)longs[0];
    floats[0] = (int)floats[0];
}
