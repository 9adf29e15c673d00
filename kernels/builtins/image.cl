// Images and samplers.
//
// Vulkan's samplers take unnormalised coordinates only for plain 2D images, and choose the nearest texel with a few
// bits of precision. So the specification's addressing is done here, and the hardware fetches and converts texels.
// On a GPU it also filters 2D and 3D images.
//
// Coordinates and sizes have three lanes, in Vulkan's order: the layer of an array is the lane after its axes.
#include "types.h"

PURE bool __vulcl_has_image_filter(void);
PURE bool __vulcl_has_image_swizzle(void);
PURE uint __vulcl_sampler_bits(sampler_t);

// The bindings of the fixed samplers.
enum { WRAP_EDGE, WRAP_BORDER, WRAP_REPEAT, WRAP_MIRROR };

#define ADDRESSING(sampler) ((sampler) & 0xe)

#define DECLARE_READS(Image)                                            \
    PURE uint4 __vulcl_image_words(read_only Image);                    \
    PURE float4 __vulcl_image_fetch(read_only Image, int3);             \
    PURE int4 __vulcl_image_fetch_signed(read_only Image, int3);        \
    PURE uint4 __vulcl_image_fetch_unsigned(read_only Image, int3);     \
    PURE float4 __vulcl_image_filter(read_only Image, float3, uint wrap);
// These aren't pure, since the kernel may write the image between two calls.
#define DECLARE_LOADS(Image)                                            \
    OVERLOAD float4 __vulcl_image_load(read_write Image, int3);         \
    OVERLOAD int4 __vulcl_image_load_signed(read_write Image, int3);    \
    OVERLOAD uint4 __vulcl_image_load_unsigned(read_write Image, int3);
#define DECLARE_WRITES(Image)                                           \
    PURE uint4 __vulcl_image_words(Image);                              \
    OVERLOAD void __vulcl_image_write(Image, int3, float4);             \
    OVERLOAD void __vulcl_image_write_signed(Image, int3, int4);        \
    OVERLOAD void __vulcl_image_write_unsigned(Image, int3, uint4);

#define SIZE(image) as_int4(__vulcl_image_words(image)).xyz
#define ORDER(image) (__vulcl_image_words(image).w & 0xffff)
#define TYPE(image) (__vulcl_image_words(image).w >> 16)

// To Vulkan every image is R, RG or RGBA. These move the channels between that order and a colour's.
#define CHANNEL_ORDERS(Texel)                                                                       \
    static Texel OVERLOAD colour_of(Texel stored, uint order)                                       \
    {                                                                                               \
        switch (order) {                                                                            \
        case CLK_A: return (Texel)(0, 0, 0, stored.x);                                              \
        case CLK_RA: return (Texel)(stored.x, 0, 0, stored.y);                                      \
        case CLK_INTENSITY: return stored.xxxx;                                                     \
        case CLK_LUMINANCE: return stored.xxxw;                                                     \
        case CLK_RGB: return (Texel)(stored.xyz, 1);                                                \
        case CLK_BGRA: case CLK_sBGRA: return stored.zyxw;                                          \
        case CLK_ARGB: return stored.yzwx;                                                          \
        case CLK_ABGR: return stored.wzyx;                                                          \
        default: return stored;                                                                     \
        }                                                                                           \
    }                                                                                               \
    static Texel OVERLOAD to_store(Texel colour, uint order)                                        \
    {                                                                                               \
        switch (order) {                                                                            \
        case CLK_A: case CLK_ARGB: return colour.wxyz;                                              \
        case CLK_RA: return colour.xwzw;                                                            \
        case CLK_BGRA: return colour.zyxw;                                                          \
        case CLK_ABGR: return colour.wzyx;                                                          \
        default: return colour;                                                                     \
        }                                                                                           \
    }                                                                                               \
    /* Where the device can, the view of a sampled image has done it already. */                    \
    static Texel OVERLOAD sampled_colour(Texel texel, uint order)                                   \
    {                                                                                               \
        return __vulcl_has_image_swizzle() ? texel : colour_of(texel, order);                       \
    }
CHANNEL_ORDERS(float4)
CHANNEL_ORDERS(int4)
CHANNEL_ORDERS(uint4)

// The border is opaque where the image has no alpha.
static bool is_opaque(uint order) { return order == CLK_R || order == CLK_RG || order == CLK_RGB || order == CLK_LUMINANCE; }

// A coordinate on an axis of `size` texels, in texels, with any repetition folded away.
static float in_texels(uint sampler, float at, int size)
{
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT) at -= floor(at);
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) at = fabs(at - 2 * rint(0.5f * at));
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? at * size : at;
}

// The texel that holds a point. All points outside give a place just outside, and so does NaN.
static int holding(uint sampler, float at, int size)
{
    int index = __vulcl_hardware_min(__vulcl_hardware_max(floor(at), -1.0f), (float)size);
    if (ADDRESSING(sampler) != CLK_ADDRESS_REPEAT) return index;
    return index < 0 ? index + size : index >= size ? index - size : index;
}

static int layer_at(float at, int layers)
{
    return __vulcl_hardware_min(__vulcl_hardware_max(rint(at), 0.0f), (float)(layers - 1));
}

static int3 nearest(uint sampler, float3 at, int3 size, int axes)
{
    int3 place = 0;
    EACH_LANE(3) {
        if (lane < axes) place[lane] = holding(sampler, in_texels(sampler, at[lane], size[lane]), size[lane]);
        if (lane == axes) place[lane] = layer_at(at[lane], size[lane]);
    }
    return place;
}

static bool is_border(uint sampler, int3 place, int3 size, int axes)
{
    bool outside = false;
    EACH_LANE(3) outside |= lane < axes && (uint)place[lane] >= (uint)size[lane];
    return outside && ADDRESSING(sampler) == CLK_ADDRESS_CLAMP;
}

// What the hardware's sampler wants: axes from 0 to 1, and the layer as it is.
static float3 normalised(uint sampler, float3 at, int3 size, int axes)
{
    EACH_LANE(3) {
        if (lane < axes && !(sampler & CLK_NORMALIZED_COORDS_TRUE))
            at[lane] = __vulcl_hardware_divide(at[lane], (float)size[lane]);
        if (lane == axes) at[lane] = layer_at(at[lane], size[lane]);
    }
    return at;
}

// One of the texels that linear filtering mixes, and its weight. Each bit of `corner` picks a side on one axis.
static float tap(uint sampler, float3 at, int3 size, int axes, int corner, private int3 *place)
{
    float weight = 1;
    *place = nearest(sampler, at, size, axes);
    EACH_LANE(3) {
        if (lane >= axes) continue;
        float low = in_texels(sampler, at[lane], size[lane]) - 0.5f, beyond = low - floor(low);
        int side = corner >> lane & 1;
        (*place)[lane] = holding(sampler, floor(low) + side, size[lane]);
        weight *= side ? beyond : 1 - beyond;
    }
    return weight;
}

// Vulkan keeps the low bits of an integer that is too large for its channel, where OpenCL saturates.
static int4 OVERLOAD saturated(int4 texel, uint type)
{
    int most = type == CLK_SIGNED_INT8 ? CHAR_MAX : type == CLK_SIGNED_INT16 ? SHRT_MAX : INT_MAX;
    return clamp(texel, ~most, most);
}
static uint4 OVERLOAD saturated(uint4 texel, uint type)
{
    return min(texel, type == CLK_UNSIGNED_INT8 ? UCHAR_MAX : type == CLK_UNSIGNED_INT16 ? USHRT_MAX : UINT_MAX);
}

static int3 OVERLOAD widened(int at) { return (int3)(at, 0, 0); }
static int3 OVERLOAD widened(int2 at) { return (int3)(at, 0); }
static int3 OVERLOAD widened(int4 at) { return at.xyz; }
static float3 OVERLOAD widened(float at) { return (float3)(at, 0, 0); }
static float3 OVERLOAD widened(float2 at) { return (float3)(at, 0); }
static float3 OVERLOAD widened(float4 at) { return at.xyz; }

#define QUERIES(Image)                                                          \
    PURE int get_image_width(Image image) { return SIZE(image).x; }             \
    PURE int get_image_channel_order(Image image) { return ORDER(image); }      \
    PURE int get_image_channel_data_type(Image image) { return TYPE(image); }

// `Image` includes the access qualifier, and `n` is the width of its coordinates.
#define READS(Image, n, fetch, ordered)                                                                         \
    OVERLOAD float4 read_imagef(Image image, int##n at) { return ordered(fetch(image, widened(at)), ORDER(image)); } \
    OVERLOAD int4 read_imagei(Image image, int##n at)                                                           \
    {                                                                                                           \
        return ordered(fetch##_signed(image, widened(at)), ORDER(image));                                       \
    }                                                                                                           \
    OVERLOAD uint4 read_imageui(Image image, int##n at)                                                         \
    {                                                                                                           \
        return ordered(fetch##_unsigned(image, widened(at)), ORDER(image));                                     \
    }

#define WRITES(Image, n)                                                                                        \
    DECLARE_WRITES(Image) QUERIES(Image)                                                                        \
    OVERLOAD void write_imagef(Image image, int##n at, float4 colour)                                           \
    {                                                                                                           \
        __vulcl_image_write(image, widened(at), to_store(colour, ORDER(image)));                                \
    }                                                                                                           \
    OVERLOAD void write_imagei(Image image, int##n at, int4 colour)                                             \
    {                                                                                                           \
        __vulcl_image_write_signed(image, widened(at), to_store(saturated(colour, TYPE(image)), ORDER(image))); \
    }                                                                                                           \
    OVERLOAD void write_imageui(Image image, int##n at, uint4 colour)                                           \
    {                                                                                                           \
        __vulcl_image_write_unsigned(image, widened(at), to_store(saturated(colour, TYPE(image)), ORDER(image))); \
    }

// The functions that every kind of image has.
#define WITHOUT_SAMPLER(Image, n, ordered)                                                                      \
    DECLARE_READS(Image) QUERIES(read_only Image) READS(read_only Image, n, __vulcl_image_fetch, ordered)       \
    WRITES(write_only Image, n)                                                                                 \
    WRITES(read_write Image, n) DECLARE_LOADS(Image) READS(read_write Image, n, __vulcl_image_load, colour_of)

// `name##_at` gives a colour at any place, inside or not.
#define BY_PLACE(Image, axes, Texel, name, fetch)                                                               \
    static Texel OVERLOAD name##_at(read_only Image image, uint sampler, int3 place)                            \
    {                                                                                                           \
        Texel inside = sampled_colour(fetch(image, clamp(place, (int3)0, SIZE(image) - 1)), ORDER(image));      \
        return is_border(sampler, place, SIZE(image), axes) ? (Texel)(0, 0, 0, is_opaque(ORDER(image))) : inside; \
    }

#define NEAREST_ONLY(Image, n, axes, Texel, name, fetch)                                                        \
    BY_PLACE(Image, axes, Texel, name, fetch)                                                                   \
    OVERLOAD Texel name(read_only Image image, sampler_t sampler, int##n at)                                    \
    {                                                                                                           \
        return name##_at(image, __vulcl_sampler_bits(sampler), widened(at));                                    \
    }                                                                                                           \
    OVERLOAD Texel name(read_only Image image, sampler_t sampler, float##n at)                                  \
    {                                                                                                           \
        uint bits = __vulcl_sampler_bits(sampler);                                                              \
        return name##_at(image, bits, nearest(bits, widened(at), SIZE(image), axes));                           \
    }

// `read_imagef` with a sampler. It gives these `lanes` of the colour.
#define SAMPLED_FLOATS(Image, n, axes, Result, lanes)                                                           \
    BY_PLACE(Image, axes, float4, read_imagef, __vulcl_image_fetch)                                             \
    static float4 OVERLOAD by_hardware(read_only Image image, uint sampler, float3 at)                          \
    {                                                                                                           \
        switch (ADDRESSING(sampler)) {                                                                          \
        case CLK_ADDRESS_CLAMP: return __vulcl_image_filter(image, at, WRAP_BORDER);                            \
        case CLK_ADDRESS_REPEAT: return __vulcl_image_filter(image, at, WRAP_REPEAT);                           \
        case CLK_ADDRESS_MIRRORED_REPEAT: return __vulcl_image_filter(image, at, WRAP_MIRROR);                  \
        default: return __vulcl_image_filter(image, at, WRAP_EDGE);                                             \
        }                                                                                                       \
    }                                                                                                           \
    static float4 OVERLOAD filtered(read_only Image image, uint sampler, float3 at)                             \
    {                                                                                                           \
        if (axes > 1 && __vulcl_has_image_filter())                                                             \
            return sampled_colour(by_hardware(image, sampler, normalised(sampler, at, SIZE(image), axes)), ORDER(image)); \
        float4 sum = 0;                                                                                         \
        for (int corner = 0; corner < 1 << axes; corner++) {                                                    \
            int3 place;                                                                                         \
            float weight = tap(sampler, at, SIZE(image), axes, corner, &place);                                 \
            sum += weight * read_imagef_at(image, sampler, place);                                              \
        }                                                                                                       \
        return sum;                                                                                             \
    }                                                                                                           \
    OVERLOAD Result read_imagef(read_only Image image, sampler_t sampler, int##n at)                            \
    {                                                                                                           \
        return read_imagef_at(image, __vulcl_sampler_bits(sampler), widened(at)).lanes;                         \
    }                                                                                                           \
    OVERLOAD Result read_imagef(read_only Image image, sampler_t sampler, float##n at)                          \
    {                                                                                                           \
        uint bits = __vulcl_sampler_bits(sampler);                                                              \
        if (bits & CLK_FILTER_LINEAR) return filtered(image, bits, widened(at)).lanes;                          \
        return read_imagef_at(image, bits, nearest(bits, widened(at), SIZE(image), axes)).lanes;                \
    }

#define WITH_SAMPLER(Image, n, axes)                                                                            \
    WITHOUT_SAMPLER(Image, n, sampled_colour)                                                                   \
    NEAREST_ONLY(Image, n, axes, int4, read_imagei, __vulcl_image_fetch_signed)                                 \
    NEAREST_ONLY(Image, n, axes, uint4, read_imageui, __vulcl_image_fetch_unsigned)                             \
    SAMPLED_FLOATS(Image, n, axes, float4, xyzw)

#define DEPTH_WRITES(Image, n)                                                                                  \
    DECLARE_WRITES(Image) QUERIES(Image)                                                                        \
    OVERLOAD void write_imagef(Image image, int##n at, float depth) { __vulcl_image_write(image, widened(at), depth); }

#define DEPTHS(Image, n)                                                                                        \
    DECLARE_READS(Image) DECLARE_LOADS(Image) QUERIES(read_only Image) SAMPLED_FLOATS(Image, n, 2, float, x)    \
    DEPTH_WRITES(write_only Image, n) DEPTH_WRITES(read_write Image, n)                                         \
    OVERLOAD float read_imagef(read_only Image image, int##n at) { return __vulcl_image_fetch(image, widened(at)).x; } \
    OVERLOAD float read_imagef(read_write Image image, int##n at) { return __vulcl_image_load(image, widened(at)).x; }

WITHOUT_SAMPLER(image1d_buffer_t, , colour_of)
WITH_SAMPLER(image1d_t, , 1)
WITH_SAMPLER(image1d_array_t, 2, 1)
WITH_SAMPLER(image2d_t, 2, 2)
WITH_SAMPLER(image2d_array_t, 4, 2)
WITH_SAMPLER(image3d_t, 4, 3)
DEPTHS(image2d_depth_t, 2)
DEPTHS(image2d_array_depth_t, 4)

#define PLANE_QUERIES(Image)                                                                                    \
    PURE int get_image_height(Image image) { return SIZE(image).y; }                                            \
    PURE int2 get_image_dim(Image image) { return SIZE(image).xy; }

#define SIZE_QUERIES(access)                                                                                    \
    PLANE_QUERIES(access image2d_t) PLANE_QUERIES(access image2d_array_t)                                       \
    PLANE_QUERIES(access image2d_depth_t) PLANE_QUERIES(access image2d_array_depth_t)                           \
    PURE int get_image_height(access image3d_t image) { return SIZE(image).y; }                                 \
    PURE int get_image_depth(access image3d_t image) { return SIZE(image).z; }                                  \
    PURE int4 get_image_dim(access image3d_t image) { return (int4)(SIZE(image), 0); }                          \
    PURE size_t get_image_array_size(access image1d_array_t image) { return SIZE(image).y; }                    \
    PURE size_t get_image_array_size(access image2d_array_t image) { return SIZE(image).z; }                    \
    PURE size_t get_image_array_size(access image2d_array_depth_t image) { return SIZE(image).z; }

SIZE_QUERIES(read_only)
SIZE_QUERIES(write_only)
SIZE_QUERIES(read_write)
