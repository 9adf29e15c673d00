// Kernels of the kinds that programs are made of, for tools/bench. `a` and `b` hold n numbers from 0 to 1, `near` and
// `steps` are a sparse matrix's columns and row starts, and n is side * side.

//@ scale n/1 1 0 0
kernel void scale(ARGUMENTS) {
    int i = get_global_id(0);
    if (i < n) out[i] = 3 * a[i];
}

//@ blend4 n/4 1 128 1
kernel void blend4(ARGUMENTS) {
    size_t i = get_global_id(0);
    vstore4(mix(vload4(i, a), vload4(i, b), 0.25f), i, out);
}

//@ grid_stride n/128 1 256 1
kernel void grid_stride(ARGUMENTS) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = a[i] - 2 * b[i];
}

//@ dot_product n/256 1 256 1
kernel void dot_product(ARGUMENTS) {
    local float sums[256];
    int me = get_local_id(0);
    float sum = 0;
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
    sums[me] = sum;
    for (int width = 128; width > 0; width >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < width) sums[me] += sums[me + width];
    }
    if (me == 0) out[get_group_id(0)] = sums[0];
}

//@ column_sums side/1 1 0 0
kernel void column_sums(ARGUMENTS) {
    int column = get_global_id(0);
    float sum = 0;
    for (int row = 0; row < side; row++) sum += a[row * side + column] * b[row];
    out[column] = sum;
}

//@ neighbour_forces n/32 1 128 1
kernel void neighbour_forces(ARGUMENTS) {
    int me = get_global_id(0), end = steps[me + 1];
    float here = a[me], force = 0;
    for (int entry = steps[me]; entry < end; entry++) {
        float distance = a[near[entry]] - here;
        force += fabs(distance) / (0.1f + distance * distance);
    }
    out[me] = force;
}

//@ transpose side/1 side/4 32 8
kernel void transpose(ARGUMENTS) {
    local float tile[32][33];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int row = y; row < 32; row += 8) tile[row][x] = a[(top + row) * side + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = y; row < 32; row += 8) out[(left + row) * side + top + x] = tile[x][row];
}

//@ blur side/1 side/1 0 0
kernel void blur(ARGUMENTS) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += b[5 * dy + dx + 12] * a[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];
    out[y * side + x] = sum;
}

//@ naive_product side/8 side/8 16 16
kernel void naive_product(ARGUMENTS) {
    int column = get_global_id(0), row = get_global_id(1), size = side / 8;
    float sum = 0;
    for (int k = 0; k < size; k++) sum += a[row * size + k] * b[k * size + column];
    out[row * size + column] = sum;
}

//@ mandelbrot side/2 side/2 0 0
kernel void mandelbrot(ARGUMENTS) {
    float2 c = (float2)(get_global_id(0), get_global_id(1)) * (5.0f / side) - (float2)(2, 1.25f), z = 0;
    int count = 0;
    while (count < 256 && dot(z, z) < 4) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c, count++;
    out[get_global_id(1) * side + get_global_id(0)] = count;
}

//@ option_prices n/4 1 0 0
kernel void option_prices(ARGUMENTS) {
    size_t i = get_global_id(0);
    float price = 10 + 20 * a[i], years = 0.25f + 2 * b[i], spread = 0.3f * sqrt(years);
    float d = (log(price / 20) + 0.065f * years) / spread;
    out[i] = 0.5f * (price * erfc(-M_SQRT1_2_F * d) - 20 * exp(-0.02f * years) * erfc(M_SQRT1_2_F * (spread - d)));
}

//@ random_walk n/64 1 0 0
kernel void random_walk(ARGUMENTS) {
    ulong state = get_global_id(0) * 0x9e3779b97f4a7c15ul + 1;
    int place = 0;
    for (int step = 0; step < side / 8; step++) {
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9ul;
        place += (int)((uint)(state >> 32) % 7) - 3;
    }
    out[get_global_id(0)] = place;
}

#ifdef cl_khr_fp64
//@ double_math n/16 1 0 0
kernel void double_math(ARGUMENTS) {
    size_t i = get_global_id(0);
    double x = a[i], y = b[i];
    out[i] = exp(-x * y) * cos(6 * x) + log(1 + y) / sqrt(1 + x * x) + 2;
}
#endif

// Adds the products of four pairs of signed bytes. NVIDIA's compiler is given its instruction as PTX, which needs no
// extension.
int add_products(int x, int y, int sum) {
#if defined(__NV_CL_C_VERSION)
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(y));
    return sum;
#elif defined(__opencl_c_integer_dot_product_input_4x8bit)
    return sum + dot(as_char4(x), as_char4(y));
#else
    int4 products = convert_int4(as_char4(x)) * convert_int4(as_char4(y));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

//@ byte_products n/64 1 0 0
kernel void byte_products(ARGUMENTS) {
    size_t i = get_global_id(0);
    int weights = as_int(a[i]), x = as_int(b[i]) >> 8, y = i;
    for (int step = 0; step < side / 8; step++) x = add_products(weights, y, x), y = add_products(weights, x, y);
    out[i] = (x ^ y) & 0xffff;
}
