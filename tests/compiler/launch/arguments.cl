// 1,000 bytes of arguments are past any device's push constants.
typedef struct { char tag; long values[120]; short last; } Large;

//@ run spilled 3
//@   out long 1041 1091 1141
//@   value char -1 _*7 long 0..120 short 42 _*3
//@   value char 50
//@   local 4
//@   value float 1000 0*15
kernel void spilled(global long *out, Large large, char stride, local int *scratch, float16 tail)
{
    large.values[0] = large.tag;
    long picked = large.values[get_global_id(0) * stride] + (get_global_id(0) ? large.tag : 0);
    out[get_global_id(0)] = picked + large.last + (long)tail.s0;
}

// Local variables and local arguments don't overlap, and each is aligned for its type.
//@ run separate
//@   out long 1 2 3 0
//@   local 3
//@   local 128
kernel void separate(global long *out, local char *bytes, local long16 *wide)
{
    local char own[5];
    own[get_local_id(0) + 4] = 1;
    bytes[0] = bytes[2] = 2;
    *wide = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4((long4)(own[4], bytes[0], wide->s0, (uintptr_t)wide % 128), 0, out);
}
