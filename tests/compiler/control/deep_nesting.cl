// 200 early returns nest deeper than lavapipe can follow, unless they are laid out flat.
//@ run first_match 5
//@   out int 0 23 100 199 -1
//@   in int 0 23 100 199 200
//@   in int 0..200
#define TRY(i) if (keys[i] == wanted) { out[get_global_id(0)] = i; return; }
#define TRY10(i) TRY(i) TRY(i + 1) TRY(i + 2) TRY(i + 3) TRY(i + 4) TRY(i + 5) TRY(i + 6) TRY(i + 7) TRY(i + 8) TRY(i + 9)
#define TRY50(i) TRY10(i) TRY10(i + 10) TRY10(i + 20) TRY10(i + 30) TRY10(i + 40)

kernel void first_match(global int *out, global const int *in, global const int *keys)
{
    int wanted = in[get_global_id(0)];
    TRY50(0) TRY50(50) TRY50(100) TRY50(150)
    out[get_global_id(0)] = -1;
}
