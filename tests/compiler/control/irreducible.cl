// A loop with two entries. Even steps count once and odd steps ten times: from 4, that is 4 + 30 + 2 + 10.
//@ run twisted 4
//@   out int 46 42 102 0
//@   in int 4 3 6 -1
kernel void twisted(global int *out, global const int *in)
{
    int n = in[get_global_id(0)], sum = 0;
    if (n < 0) goto done;
    if (n & 1) goto odd;
even:
    sum += n;
    if (--n == 0) goto done;
odd:
    sum += 10 * n;
    if (--n > 0) goto even;
done:
    out[get_global_id(0)] = sum;
}
