//@ run widths
//@   out int 15 14 13 12  1 3 5 7  -1 2 -1 4
//@   out float 2 4 6 _
//@   out ulong 0x0706050403020100 0x0f0e0d0c0b0a0908
//@   in int 0..16
//@   value float 1 2 3 _
kernel void widths(global int4 *swizzled, global float3 *doubled, global ulong2 *punned, global const int16 *in, float3 v)
{
    int16 all = *in;
    swizzled[0] = all.sFEDC;
    swizzled[1] = all.lo.odd;
    int4 masked = all.s1234;
    masked.even = -1;
    swizzled[2] = masked;
    *doubled = v + v;
    *punned = as_ulong2(convert_uchar16(all));
}

// A store to one lane leaves the others to other work-items.
//@ run one_lane 4/4
//@   out int 10 11 12 13
kernel void one_lane(global int4 *out)
{
    int me = get_local_id(0);
    if (me == 0) out->x = 10;
    if (me == 1) out->y = 11;
    if (me == 2) out->z = 12;
    if (me == 3) out->w = 13;
}
