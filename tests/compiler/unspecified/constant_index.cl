// clang folds the whole address, and so loses which table is read. The read must still be harmless.
//@ options -w
constant int first[4] = {1, 1, 1, 1}, second[4] = {1, 1, 1, 1};

//@ run look_up
//@   out int _ 2
kernel void look_up(global int *out)
{
    out[0] = first[5 / 0 & 3];
    out[1] = first[get_global_id(0)] + second[get_global_id(0)];
}
