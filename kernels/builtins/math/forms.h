// The vector, mixed and pointer forms of a scalar function.
#pragma once
#include "real.h"

// For short functions, every width is straight-line code.
#define SHORT1(name) LANEWISE1(real, name, real)
#define SHORT2(name, B) LANEWISE2(real, name, real, B)

// For long ones, vectors of 8 and 16 run a loop, which keeps the code small for the Vulkan driver's compiler. So do all
// vectors of doubles in software.
#define LONG_LANES(width, ...) \
    if (width > 4 || IN_SOFTWARE) { _Pragma("nounroll") for (int lane = 0; lane < width; lane++) __VA_ARGS__; } \
    else { EACH_LANE(width) __VA_ARGS__; }

#define LONG1_(n, name) \
    PURE CAT(real, n) name(CAT(real, n) a) { CAT(real, n) r = 0; LONG_LANES(n, r[lane] = name(a[lane])) return r; }
#define LONG2_(n, name, B) \
    PURE CAT(real, n) name(CAT(real, n) a, B##n b) { \
        CAT(real, n) r = 0; LONG_LANES(n, r[lane] = name(a[lane], b[lane])) return r; }
#define LONG1(name) FOR_VECTOR_WIDTHS(LONG1_, name)
#define LONG2(name, B) FOR_VECTOR_WIDTHS(LONG2_, name, B)

// A vector with a scalar second operand.
#define MIXED_(n, name, B) PURE CAT(real, n) name(CAT(real, n) a, B b) { return name(a, (B##n)b); }
#define MIXED(name, B) FOR_VECTOR_WIDTHS(MIXED_, name, B)

// The other forms of `real name(real a, private Out *out)`, or of one with two operands: PARAMETERS(T) declares
// them with type T, and ARGUMENTS(index) passes them on.
#define ONE_PARAMETER(T) T a
#define ONE_ARGUMENT(index) a index
#define TWO_PARAMETERS(T) T a, T b
#define TWO_ARGUMENTS(index) a index, b index

#define OUT_VECTOR_(n, name, Out, PARAMETERS, ARGUMENTS) \
    OVERLOAD CAT(real, n) name(PARAMETERS(CAT(real, n)), private Out##n *out) { \
        CAT(real, n) r = 0; \
        Out##n second = 0; \
        LONG_LANES(n, { Out one; r[lane] = name(ARGUMENTS([lane]), &one); second[lane] = one; }) \
        *out = second; \
        return r; \
    }
#define OUT_SPACE_(n, space, name, Out, PARAMETERS, ARGUMENTS) \
    OVERLOAD CAT(real, n) name(PARAMETERS(CAT(real, n)), space Out##n *out) { \
        Out##n second; \
        CAT(real, n) r = name(ARGUMENTS(), &second); \
        *out = second; \
        return r; \
    }
#define OUT_FORMS_(...) \
    FOR_VECTOR_WIDTHS(OUT_VECTOR_, __VA_ARGS__) \
    FOR_WIDTHS(OUT_SPACE_, global, __VA_ARGS__) FOR_WIDTHS(OUT_SPACE_, local, __VA_ARGS__)
#define WITH_OUT1(name, Out) OUT_FORMS_(name, Out, ONE_PARAMETER, ONE_ARGUMENT)
#define WITH_OUT2(name, Out) OUT_FORMS_(name, Out, TWO_PARAMETERS, TWO_ARGUMENTS)
