// The images are 16 texels square.

kernel void paint(write_only image2d_t image)
{
    int2 at = (int2)(get_global_id(0) % 16, get_global_id(0) / 16);
    write_imagef(image, at, (float4)(at.x * 16, at.y * 16, 51, 255) / 255);
}

// Samples midway between each texel and the next to its right.
kernel void blend(read_only image2d_t image, global uint4 *out)
{
    const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    float2 at = (float2)(get_global_id(0) % 16 + 1, get_global_id(0) / 16 + 0.5f);
    out[get_global_id(0)] = convert_uint4_rte(read_imagef(image, linear, at) * 255);
}
