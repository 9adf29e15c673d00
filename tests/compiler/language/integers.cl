//@ run signed_division 4
//@   out int -2 -1 -2 1 2 -1 -2147483648 0
//@   in int -7 3 7 -3 -7 -3 -2147483648 1
kernel void signed_division(global int2 *out, global const int2 *in)
{
    int2 pair = in[get_global_id(0)];
    out[get_global_id(0)] = (int2)(pair.x / pair.y, pair.x % pair.y);
}

// Vectors aren't promoted, so these work on 8 bits, and shift counts are taken modulo 8.
//@ run narrow
//@   out char -42 14  -2 2  -64 25  0 -112  -128 -68  -1 0
//@   value char -128 100
//@   value char 3 7
//@   value char 9 2
kernel void narrow(global char2 *out, char2 a, char2 b, char2 count)
{
    out[0] = a / b;
    out[1] = a % b;
    out[2] = a >> count;
    out[3] = a << count;
    out[4] = a * b;
    out[5] = a < b;
}

// The result is unspecified, but the kernel goes on.
//@ run by_zero
//@   out long _ _ _ _ 1
//@   value int 0
//@   value int -1
kernel void by_zero(global long *out, int zero, int minus_one)
{
    out[0] = 5 / zero;
    out[1] = 5ul % zero;
    out[2] = (INT_MIN + zero) / minus_one;
    out[3] = (LONG_MIN + zero) % minus_one;
    out[4] = 1;
}
