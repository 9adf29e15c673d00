// REAL is float or double. The order of the results is that of the table in `tools/src/doctor/self_test/math.rs`.

kernel void functions(global const REAL *in, global REAL *out)
{
    size_t i = get_global_id(0), n = get_global_size(0);
    REAL a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
    REAL results[] = {a + b, a * b, fma(a, b, c), a / b, sqrt(fabs(a)), exp2(b), exp(b), log(fabs(a)), sin(a), atan(a)};
    for (uint k = 0; k < sizeof results / sizeof(REAL); k++)
        out[k * n + i] = results[k];
}

// Sixteen operations an iteration, in eight independent chains.
kernel void multiply_add(global REAL *out, uint iterations)
{
    REAL seed = get_global_id(0), factor = out[0];
    REAL x[8] = {seed, seed + 1, seed + 2, seed + 3, seed + 4, seed + 5, seed + 6, seed + 7};
    for (uint iteration = 0; iteration < iterations; iteration++)
#pragma unroll
        for (uint k = 0; k < 8; k++)
            x[k] = x[k] * factor + seed;
    out[1 + get_global_id(0)] = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7];
}

// The product is just under 1, and rounds to it. A compiler that folds it first gives 0 for an addend of -1.
kernel void constant_factors(global REAL *addend)
{
    const REAL epsilon = sizeof(REAL) == 4 ? 0x1p-23f : 0x1p-52f;
    *addend = fma(1 + epsilon, 1 - epsilon, *addend);
}
