//@ run fall_through 7
//@   out int 111 110 100 1000 10000 10000 1000
kernel void fall_through(global int *out)
{
    int x = 0;
    switch (get_global_id(0)) {
    case 0: x += 1;
    case 1: x += 10;
    case 2: x += 100; break;
    case 4:
    case 5: x = 10000; break;
    default: x = 1000;
    }
    out[get_global_id(0)] = x;
}

// Duff's device jumps into the middle of a loop.
//@ run duff 6
//@   out int 1 3 6 10 15 21
//@   in int 1..7
kernel void duff(global int *out, global const int *in)
{
    int count = get_global_id(0) + 1, iterations = (count + 3) / 4, sum = 0;
    switch (count % 4) {
    case 0: do { sum += *in++;
    case 3:      sum += *in++;
    case 2:      sum += *in++;
    case 1:      sum += *in++;
            } while (--iterations > 0);
    }
    out[get_global_id(0)] = sum;
}
