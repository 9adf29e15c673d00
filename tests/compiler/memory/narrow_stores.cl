// Neighbours store to the bytes of one word at the same time.
//@ run bytes 128/128
//@   out uchar 127..-1:-1
//@   out ushort 381..-1:-3
//@ shape bytes no OpAtomicOr
//@ shape bytes 4 OpAtomicOr with --without local-layout
kernel void bytes(global uchar *narrow, global ushort *wide)
{
    local uchar b[128];
    local ushort s[128];
    int me = get_local_id(0);
    b[me] = 255;
    s[me] = 65535;
    barrier(CLK_LOCAL_MEM_FENCE);
    b[me] = me;
    s[me] = 3 * me;
    barrier(CLK_LOCAL_MEM_FENCE);
    narrow[me] = b[127 - me];
    wide[me] = s[127 - me];
}

//@ run private_bytes 5
//@   out ulong 0x08070605040302ff 0x080706050403ff01 0x0807060504ff0201 0x08070605ff030201 0x080706ff04030201
kernel void private_bytes(global ulong *out)
{
    union { ulong whole; char parts[8]; } u = {0x0807060504030201};
    u.parts[get_global_id(0)] = -1;
    out[get_global_id(0)] = u.whole;
}

// The same local bytes are written as words, and read as a vector, a long and a byte.
//@ run views 4/4
//@   out ulong 10 0x0000000400000003 2
kernel void views(global ulong *out)
{
    local uint4 cell;
    ((local uint *)&cell)[get_local_id(0)] = get_local_id(0) + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0)) return;
    uint4 v = cell;
    out[0] = v.x + v.y + v.z + v.w;
    out[1] = ((local ulong *)&cell)[1];
    out[2] = ((local uchar *)&cell)[4];
}
