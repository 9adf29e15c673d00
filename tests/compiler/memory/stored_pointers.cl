typedef struct Node {
    struct Node *next;
    int value;
} Node;

// The first object in private memory must differ from null.
//@ run private_list 3
//@   out int 1 21 321
kernel void private_list(global int *out)
{
    Node nodes[3], *head = 0;
    for (int i = 0; i <= get_global_id(0); i++) {
        nodes[i] = (Node){head, i + 1};
        head = &nodes[i];
    }
    int digits = 0;
    for (; head; head = head->next) digits = 10 * digits + head->value;
    out[get_global_id(0)] = digits;
}

// Pointers to three spaces cross between work-items in local memory.
//@ run shared_pointers 2/2
//@   out int 121 110
//@   in int 10 20
//@   local 8
constant int HUNDRED = 100;

kernel void shared_pointers(global int *out, global const int *in, local int *ids)
{
    local struct { global const int *g; local int *l; constant int *c; } posted[2];
    int me = get_local_id(0);
    ids[me] = me;
    posted[me].g = in + me;
    posted[me].l = ids + me;
    posted[me].c = &HUNDRED;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = *posted[1 - me].g + *posted[1 - me].l + *posted[1 - me].c;
}

//@ run through_integers
//@   out long 7 8 9 3 0 0 1 1
//@   in int 5 6 7
//@   value int 8
//@   null
kernel void through_integers(global long *out, global const int *in, int bytes, global int *absent)
{
    local int tile[4] __attribute__((aligned(256)));
    int own[4] __attribute__((aligned(64))) = {1, 2, 9, 4};
    tile[2] = 8;
    out[0] = *(global const int *)((uintptr_t)in + bytes);
    out[1] = *(local int *)((uintptr_t)tile + bytes);
    out[2] = *(int *)((uintptr_t)own + bytes);
    out[3] = &tile[bytes / 2 - 1] - tile;
    out[4] = ((uintptr_t)tile + bytes - 8) % 256;
    out[5] = ((uintptr_t)own + bytes - 8) % 64;
    out[6] = absent == 0;
    out[7] = own + bytes / 4 > own;
}

// A pointer may step back from the middle of an array.
//@ run backwards
//@   out int 4 3 2 1
//@   value int -1
kernel void backwards(global int *out, int step)
{
    short own[4] = {1, 2, 3, 4};
    local char tile[4];
    for (int i = 0; i < 4; i++) (tile + 3)[i * step] = (own + 3)[i * step];
    for (int i = 0; i < 4; i++) out[i] = tile[3 + i * step];
}
