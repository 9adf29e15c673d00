//@ run ids 4x2/2x1+10x20
//@   out int 10 20 0 0  11 20 1 0  12 20 0 1  13 20 1 1  10 21 0 10  11 21 1 10  12 21 0 11  13 21 1 11
//@   out int 2  4 2 1 1  2 1 1 1  2 2 1 1  10 20 0 0
kernel void ids(global int4 *each, global int *launch)
{
    size_t place = (get_global_id(1) - get_global_offset(1)) * 4 + get_global_id(0) - get_global_offset(0);
    each[place] = (int4)(get_global_id(0), get_global_id(1), get_local_id(0), get_group_id(0) + 10 * get_group_id(1));
    if (place) return;
    launch[0] = get_work_dim();
    for (uint d = 0; d < 2 * get_work_dim(); d++) {
        launch[1 + d] = get_global_size(d);
        launch[5 + d] = get_local_size(d);
        launch[9 + d] = get_num_groups(d);
        launch[13 + d] = get_global_offset(d);
    }
}
