// Every one of a million laps runs.
//@ run count
//@   out uint 1783293664
//@   value uint 1000000
kernel void count(global uint *out, uint laps)
{
    uint sum = 0;
    for (uint i = 0; i < laps; i++) sum += i;
    *out = sum;
}
