// An infinity or a NaN under the finite-math options spoils a result, and doesn't delete the code around it.
//@ options -w -cl-fast-relaxed-math
float nearer(float a, float b) { return a < b ? a : b; }

//@ run search
//@   out int 1 1
//@   in float 3
kernel void search(global int *out, global const float *in)
{
    float best = INFINITY;
    out[nearer(best, in[0]) < 10 ? 0 : 1] = 1;
    out[nearer(best, in[0]) < 10 ? 1 : 0] = 1;
}
