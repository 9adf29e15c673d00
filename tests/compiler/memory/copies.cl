// Structs too large to copy in straight-line code, of words and of bytes.
typedef struct { int cells[300]; } Words;
typedef struct { uchar cells[201]; } Bytes;

//@ run words
//@   out int 0..7 -1 8..300
//@   in int 0..300
//@   value int 7
kernel void words(global Words *out, global const Words *in, int at)
{
    local Words shared;
    Words own = *in;
    own.cells[at] = -1;
    shared = own;
    *out = shared;
}

//@ run bytes
//@   out uchar 0*5 9 0*195 0..201
//@   in uchar 0..201
//@   value int 5
kernel void bytes(global Bytes *out, global const Bytes *in, int at)
{
    Bytes own = {{0}};
    own.cells[at] = 9;
    out[0] = own;
    out[1] = *in;
}

//@ run overlapping
//@   inout uchar 0..8 -> uchar 0 1 0 1 2 3 4 7
//@   inout uchar 0..8 -> uchar 2 3 4 5 6 5 6 7
//@   value int 5
kernel void overlapping(global uchar *up, global uchar *down, int length)
{
    __builtin_memmove(up + 2, up, length);
    __builtin_memmove(down, down + 2, length);
}
