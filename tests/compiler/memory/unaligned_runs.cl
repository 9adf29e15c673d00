// Runs of bytes at every alignment. Where memory has only words, neighbours share those at their ends.

// Each work-item moves nine bytes, through local memory, to the place of the one before.
//@ run rotate_runs 8/8
//@   in uchar 0..72
//@   out uchar 9..72 0..9
typedef struct { uchar bytes[9]; } Run;

kernel void rotate_runs(global const Run *in, global Run *out)
{
    local Run tile[8];
    int me = get_local_id(0);
    tile[me] = in[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = tile[(me + 1) % 8];
}

// The place in a word is known to be 0, known to be another, and unknown. The bytes between stay as they were.
//@ run vectors
//@   in uchar 1..25
//@   inout uchar 0*32 -> uchar 5..9 0 3..11 0 0 10..26 0
//@   inout ushort 0*6 -> ushort 0 0x0403 0x0605 0x0807 0x0a09 0
//@   value int 1
kernel void vectors(global const uchar *in, global uchar *out, global ushort *wide, int one)
{
    vstore4(vload4(one, in), 0, out);
    vstore8(vload8(0, in + 2), 0, out + 5);
    vstore16(vload16(0, in + 7 + one) + (uchar)1, 0, out + 15 * one);
    vstore4(vload4(0, (global const ushort *)in + one), 0, wide + one);
}
