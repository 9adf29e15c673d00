// Members at odd addresses, which straddle words.
//@ run misaligned 2/2
//@   out char 1 int 101 long 0x1122334455667789 short -2 char 3 int 202 long 2 short -4
//@   in char 1 int 100 long 0x1122334455667788 short 2 char 3 int 201 long 1 short 4
typedef struct __attribute__((packed)) { char tag; int count; long total; short delta; } Record;

kernel void misaligned(global Record *out, global const Record *in)
{
    local Record shared[2];
    Record own[2];
    int me = get_local_id(0);
    shared[me] = in[me];
    shared[me].count++;
    barrier(CLK_LOCAL_MEM_FENCE);
    own[me] = shared[me];
    own[me].total++;
    out[me] = own[me];
    out[me].delta = -own[me].delta;
}
