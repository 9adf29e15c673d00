// lavapipe 26 makes a load whose address is the same for all work-items even where none of them reaches it.
//@ run null_or_far 4
//@   out int -1 -2 3 -1 -2 3 -1 -2 3 -1 -2 3
//@   in int 1 1 1 0 0x10000000
kernel void null_or_far(global int *out, global const int *in)
{
    size_t i = 3 * get_global_id(0);
    global const int *none = (global const int *)(size_t)in[3];
    out[i] = none ? *none : -1;
    uint far = in[4];
    out[i + 1] = far < 5 ? in[far] : -2;
    int sum = 0;
    for (uint j = 0;; j++) {
        uint at = j < 3 ? j : far;
        if (in[j] == 0) break;
        sum += in[at];
    }
    out[i + 2] = sum;
}

//@ run alone 1/1
//@   inout int 0 -> -1
kernel void alone(global int *value)
{
    global const int *none = (global const int *)(size_t)*value;
    *value = none ? *none : -1;
}
