// A lane that divides by zero has any value, but leaves its neighbours alone.
//@ run divide
//@   in ushort 7 9 0 2
//@   out ushort _ 4 _ 1
//@   in uchar 7 9 11 13 0 2 0 5
//@   out uchar _ 4 _ 2 _ 1 _ 3
kernel void divide(global const ushort2 *a, global ushort2 *b, global const uchar4 *c, global uchar4 *d)
{
    b[0] = a[0] / a[1];
    b[1] = a[0] % a[1];
    d[0] = c[0] / c[1];
    d[1] = c[0] % c[1];
}
