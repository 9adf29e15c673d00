// Texels as halves.
#include "through_float.h"

#define READ(Image, n) OVERLOAD half4 read_imageh(Image image, int##n at) { return narrow(read_imagef(image, at)); }
#define WRITE(Image, n) \
    OVERLOAD void write_imageh(Image image, int##n at, half4 texel) { write_imagef(image, at, widen(texel)); }
#define WITHOUT_SAMPLER(Image, n) \
    READ(read_only Image, n) WRITE(write_only Image, n) READ(read_write Image, n) WRITE(read_write Image, n)

#define SAMPLED(Image, Place)                                                        \
    OVERLOAD half4 read_imageh(read_only Image image, sampler_t sampler, Place at) { \
        return narrow(read_imagef(image, sampler, at));                              \
    }
#define WITH_SAMPLER(Image, n) WITHOUT_SAMPLER(Image, n) SAMPLED(Image, int##n) SAMPLED(Image, float##n)

WITHOUT_SAMPLER(image1d_buffer_t, )
WITH_SAMPLER(image1d_t, )
WITH_SAMPLER(image1d_array_t, 2)
WITH_SAMPLER(image2d_t, 2)
WITH_SAMPLER(image2d_array_t, 4)
WITH_SAMPLER(image3d_t, 4)
