// Every kind of argument and value that a test file can state.

//@ run scale 8/4
//@   in int 0..8
//@   out int 9..-3:-3 21..9:-3 _*2
//@   value int 3
//@   local 16
kernel void scale(global const int *in, global int *out, int factor, local int *tile)
{
    size_t i = get_local_id(0);
    tile[i] = in[get_global_id(0)] * factor;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[3 - i];
}

//@ run place 2x3/2x1+10x20
//@   out ushort 10 20 11 20  10 21 11 21
//@   |          10 22 11 22
kernel void place(global ushort2 *out)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    out[(y - 20) * 2 + x - 10] = (ushort2)(x, y);
}

typedef struct { char tag; float weight; } Item;

//@ run weigh 2
//@   inout (char 1 _*3 float 1)*2 -> (char -4 _*3 float ulp 3 0.33333334)*2
//@   value char -5 _*3 float 3
//@   null
kernel void weigh(global Item *items, Item by, global int *nothing)
{
    global Item *item = items + get_global_id(0);
    item->tag += by.tag + (nothing != 0);
    item->weight /= by.weight;
}

//@ run special
//@   inout float 0 inf nan 0x3f800000 -> -0 -inf nan -1
kernel void special(global float4 *values)
{
    *values = -*values;
}
