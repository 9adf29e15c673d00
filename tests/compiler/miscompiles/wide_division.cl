// Where a kernel divides 64-bit numbers twice, NVIDIA's compiler may give one result in place of the other.
// This one goes wrong in a launch that is large enough to be coarsened.
//@ run chained 1056000/64
//@   out int ((0*100 1*100 2*100 3*100 4*100 5*100 6*100)*8 0*100 1*100 2*100 3*100)*176
kernel void chained(global int *days)
{
    long i = get_global_id(0);
    days[i] = i / 100 % 60 % 7;
}

//@ run side_by_side 12/4
//@   out ulong 12*3 13*3 14*3 15*3
//@   out ulong 0*12
kernel void side_by_side(global ulong *thirds, global ulong *others)
{
    size_t i = get_global_id(0);
    ulong third = i / 3;
    others[i] = i / 63;
    thirds[i] = third + 12;
}

//@ run large 8
//@   inout ulong 18446744073709551615 3
//@   | 18446744073709551615 18446744073709551615
//@   | 18446744073709551614 18446744073709551615
//@   | 10000000000000000000 1000000007
//@   | 9223372036854775808 4294967297
//@   | 18446744073709551615 1
//@   | 13573471044894720 12345
//@   | 18446744073709551615 4294967295
//@   | -> 6148914691236517205 0
//@   | 1 0
//@   | 0 18446744073709551614
//@   | 9999999930 490
//@   | 2147483647 2147483649
//@   | 18446744073709551615 0
//@   | 1099511627776 0
//@   | 4294967297 0
kernel void large(global ulong2 *pairs)
{
    ulong2 pair = pairs[get_global_id(0)];
    pairs[get_global_id(0)] = (ulong2)(pair.x / pair.y, pair.x % pair.y);
}

//@ run with_signs 4
//@   inout long -9223372036854775808 3 -1000000000000000000 -7 9223372036854775807 -8589934592 -5 1099511627776
//@   | -> -3074457345618258602 -2 142857142857142857 -1 -1073741823 8589934591 0 -5
kernel void with_signs(global long2 *pairs)
{
    long2 pair = pairs[get_global_id(0)];
    pairs[get_global_id(0)] = (long2)(pair.x / pair.y, pair.x % pair.y);
}
