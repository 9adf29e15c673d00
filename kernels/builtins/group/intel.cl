// Intel's sub-group functions: shuffles of every type, and blocks of a buffer or of an image.
#include "combine.h"

#define SHUFFLES(n, T)                                                                                       \
    OVERLOAD T##n intel_sub_group_shuffle(T##n value, uint source) { return from_lane(value, source); }      \
    OVERLOAD T##n intel_sub_group_shuffle_xor(T##n value, uint mask) {                                       \
        return intel_sub_group_shuffle(value, LANE ^ mask);                                                  \
    }                                                                                                        \
    OVERLOAD T##n intel_sub_group_shuffle_down(T##n current, T##n next, uint delta) {                        \
        uint source = LANE + delta;                                                                          \
        T##n near = intel_sub_group_shuffle(current, source), far = intel_sub_group_shuffle(next, source);   \
        return source < FULL_SIZE ? near : far;                                                              \
    }                                                                                                        \
    OVERLOAD T##n intel_sub_group_shuffle_up(T##n previous, T##n current, uint delta) {                      \
        return intel_sub_group_shuffle_down(previous, current, FULL_SIZE - delta);                           \
    }
#define TYPE(T, ...) FOR_WIDTHS(SHUFFLES, T)
FOR_TYPES(TYPE)

#define ALIAS(T, name) OVERLOAD T intel_sub_group_##name(T x) { return name(x); }
#define OPERATION(T, op) ALIAS(T, reduce_##op) ALIAS(T, scan_inclusive_##op) ALIAS(T, scan_exclusive_##op)
#define BROADCAST(n, T) OVERLOAD T##n intel_sub_group_broadcast(T##n value, uint source) { return from_lane(value, source); }
#define SMALL_TYPE(T) FOR_WIDTHS(BROADCAST, T) OPERATION(T, add) OPERATION(T, min) OPERATION(T, max)
SMALL_TYPE(char) SMALL_TYPE(uchar) SMALL_TYPE(short) SMALL_TYPE(ushort)

// These reach the image through a view of unsigned integers, with a channel for each word of a texel.
PURE uint4 __vulcl_image_fetch_raw(read_only image2d_t, int3);
OVERLOAD uint4 __vulcl_image_load_raw(read_write image2d_t, int3);
OVERLOAD void __vulcl_image_write_raw(write_only image2d_t, int3, uint4);
OVERLOAD void __vulcl_image_write_raw(read_write image2d_t, int3, uint4);

// The binary logarithm of a texel's bytes.
static int size_of_texel(int order, int type) {
    bool is_word = type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32 || type == CLK_FLOAT;
    bool is_byte = type == CLK_SNORM_INT8 || type == CLK_UNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8;
    return (order == CLK_R ? 0 : order == CLK_RG ? 1 : 2) + (is_word ? 2 : is_byte ? 0 : 1);
}
#define SIZE_OF_TEXEL(image) size_of_texel(get_image_channel_order(image), get_image_channel_data_type(image))

// `x` counts bytes, and for a word is a multiple of four. Outside the image, its edge repeats.
#define READS(Image, fetch)                                                                                  \
    static OVERLOAD uint read_word(Image image, int x, int y) {                                              \
        int size = SIZE_OF_TEXEL(image);                                                                     \
        uint word = 0;                                                                                       \
        for (int byte = 0; byte < 4; byte += 1 << size) {                                                    \
            int2 at = clamp((int2)((x + byte) >> size, y), (int2)0, get_image_dim(image) - 1);               \
            word |= fetch(image, (int3)(at, 0))[(x & ((1 << size) - 1)) >> 2] << 8 * byte;                   \
        }                                                                                                    \
        return word;                                                                                         \
    }                                                                                                        \
    static OVERLOAD ulong read_bytes(Image image, int x, int y, int count) {                                 \
        int skipped = x & 3;                                                                                 \
        ulong bytes = read_word(image, x - skipped, y) >> 8 * skipped;                                       \
        for (int done = 4 - skipped; done < count; done += 4) bytes |= (ulong)read_word(image, x + done, y) << 8 * done; \
        return bytes;                                                                                        \
    }
READS(read_only image2d_t, __vulcl_image_fetch_raw)
READS(read_write image2d_t, __vulcl_image_load_raw)

// Lanes with less than a word each put theirs together, for the first of them to write.
#define WRITES(Image)                                                                                        \
    static OVERLOAD void write_word(Image image, int x, int y, uint word) {                                  \
        int size = SIZE_OF_TEXEL(image);                                                                     \
        for (int byte = 0; byte < 4; byte += 1 << size) {                                                    \
            int2 at = (int2)((x + byte) >> size, y);                                                         \
            uint part = size < 2 ? word >> 8 * byte & ((1 << (8 << size)) - 1) : word;                       \
            if (all(at >= 0 && at < get_image_dim(image))) __vulcl_image_write_raw(image, (int3)(at, 0), part); \
        }                                                                                                    \
    }                                                                                                        \
    static OVERLOAD void write_bytes(Image image, int x, int y, int count, ulong bytes) {                    \
        uint word = bytes;                                                                                   \
        for (int done = count; done < 4; done *= 2) word |= from_lane(word, LANE + done / count) << 8 * done; \
        if ((x & 3) == 0) write_word(image, x, y, word);                                                     \
        if (count == 8) write_word(image, x + 4, y, bytes >> 32);                                            \
    }
WRITES(write_only image2d_t)
WRITES(read_write image2d_t)

// The extension wants one address from all lanes. Intel's hardware takes the first lane's, and OpenVINO counts on that.
// A step back from the lane's own keeps the pointer's origin known.
#define FIRST_LANES(Bytes, p) ((Bytes *)p + (int)(from_lane((uint)(size_t)p, 0) - (uint)(size_t)p))

// `count` is the width as a number. Element `lane` of a work-item's data is in that row of the block.
#define IN_SPACE(space, T, name, n, count)                                                      \
    OVERLOAD T##n intel_sub_group_block_read##name(const space T *p) {                          \
        union { T##n whole; T rows[count]; } data;                                              \
        p = (const space T *)FIRST_LANES(const space char, p);                                  \
        EACH_LANE(count) data.rows[lane] = p[lane * FULL_SIZE + LANE];                          \
        return data.whole;                                                                      \
    }                                                                                           \
    OVERLOAD void intel_sub_group_block_write##name(space T *p, T##n whole) {                   \
        union { T##n whole; T rows[count]; } data = {whole};                                    \
        p = (space T *)FIRST_LANES(space char, p);                                              \
        EACH_LANE(count) p[lane * FULL_SIZE + LANE] = data.rows[lane];                          \
    }
#define FROM_IMAGE(Image, T, name, n, count)                                                    \
    OVERLOAD T##n intel_sub_group_block_read##name(Image image, int2 at) {                      \
        union { T##n whole; T rows[count]; } data;                                              \
        at = from_lane(at, 0);                                                                  \
        EACH_LANE(count) data.rows[lane] = read_bytes(image, at.x + LANE * sizeof(T), at.y + lane, sizeof(T)); \
        return data.whole;                                                                      \
    }
#define TO_IMAGE(Image, T, name, n, count)                                                      \
    OVERLOAD void intel_sub_group_block_write##name(Image image, int2 at, T##n whole) {         \
        union { T##n whole; T rows[count]; } data = {whole};                                    \
        at = from_lane(at, 0);                                                                  \
        EACH_LANE(count) write_bytes(image, at.x + LANE * sizeof(T), at.y + lane, sizeof(T), data.rows[lane]); \
    }
#define BLOCK(...)                                                                                   \
    FOR_WRITABLE_SPACES(IN_SPACE, __VA_ARGS__)                                                       \
    FROM_IMAGE(read_only image2d_t, __VA_ARGS__) FROM_IMAGE(read_write image2d_t, __VA_ARGS__)       \
    TO_IMAGE(write_only image2d_t, __VA_ARGS__) TO_IMAGE(read_write image2d_t, __VA_ARGS__)
#define BLOCKS(T, suffix)                                                                            \
    BLOCK(T, suffix, , 1) BLOCK(T, suffix##2, 2, 2) BLOCK(T, suffix##4, 4, 4) BLOCK(T, suffix##8, 8, 8) \
    BLOCK(T, suffix##16, 16, 16)
BLOCKS(uint, ) BLOCKS(uchar, _uc) BLOCKS(ushort, _us) BLOCKS(uint, _ui) BLOCKS(ulong, _ul)
