// A program of the default language may use the names of later built-ins and keywords for things of its own.
//@ run named
//@   inout int 5 -> int 25
uint bit_reverse(uint x) { return x + 1; }
inline int sub_group_reduce_add(int x) { return 2 * x; }
int work_group_any(int x) { return x + 10; }
int to_global(int x) { return x + 1; }
typedef int atomic_int;

kernel void named(global int *value)
{
    atomic_int sub_group_ballot = 2, dot_acc_sat = bit_reverse(*value);
    *value = to_global(work_group_any(sub_group_reduce_add(dot_acc_sat))) + sub_group_ballot;
}
