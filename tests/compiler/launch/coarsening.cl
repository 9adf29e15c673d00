// Launches that are large enough to be coarsened to two work-items an invocation. Each work-item must run once, with
// its own id and its own way through the branches, and none past the range's end.

//@ run branches 1048579
//@   inout char (0 1 2 3)*262144 0 1 2 9 -> (7 1 4 8)*262144 7 1 4 9
kernel void branches(global char *x)
{
    size_t i = get_global_id(0);
    char value = x[i];
    if (value == 1) return;
    if (value == 0) x[i] = 7;
    else if (value == 2) x[i] += 2;
    else x[i] = x[i] + 5;
}

//@ run ids 1048576/64+5
//@   out int _*5 5..1048581
kernel void ids(global int *out) { out[get_global_id(0)] = get_global_id(0); }

// The plain body has one load and one store, and the coarsened body four of each.
//@ run plane 1056x1000/32x4
//@   inout int 0*1056000 -> 0..1056000
//@ shape plane 5 loads
//@ shape plane 5 stores
kernel void plane(global int *out)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] += i;
}

// A work-item reads what it has just written through another pointer.
//@ run ordered 1048576
//@   inout char 1*1048576 -> 6*1048576
//@   value int 0
kernel void ordered(global char *x, int zero)
{
    size_t i = get_global_id(0);
    x[i] += 2;
    x[i] = 2 * x[i + zero];
}

// A kernel with a local variable depends on its groups, even if it only takes the address.
//@ run address 1048576
//@   out char 0*1048576
kernel void address(global char *out)
{
    local int word;
    out[get_global_id(0)] = (size_t)&word % 4;
}
