// `const` numbers and tables that name no address space, as in C.
//@ log must reside in constant address space; accepted
const float SCALE = 0.5f;
static const int LOW[] = {1, 2}, HIGH[] = {10, 20};
const struct { int x, y; } POINT = {3, 4};

int second(constant int *table) { return table[1]; }

//@ run tables 2
//@   out float 133.5 239
kernel void tables(global float *out)
{
    static const int INNER[] = {100, 200};
    int i = get_global_id(0);
    out[i] = SCALE * (LOW[i] + HIGH[i]) + INNER[i] + second(HIGH) + POINT.x + POINT.y + 1;
}
