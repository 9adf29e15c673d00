// Every one of a million iterations runs.
//@ run count
//@   out uint 1783293664
//@   value uint 1000000
//@ shape count no load in loops
//@ shape count no store in loops
//@ shape count no 64-bit OpIAdd in loops
kernel void count(global uint *out, uint iterations)
{
    uint sum = 0;
    for (uint i = 0; i < iterations; i++) sum += i;
    *out = sum;
}
