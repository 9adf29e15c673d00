// Lengths and directions of halves. No square of a half leaves a float's normal range.
#include "through_float.h"

#define NORMS(n)                                                                           \
    PURE float##n normalize(float##n);                                                     \
    PURE half length(half##n p) { return __vulcl_hardware_sqrt(dot(widen(p), widen(p))); } \
    PURE half distance(half##n a, half##n b) {                                             \
        return __vulcl_hardware_sqrt(dot(widen(a) - widen(b), widen(a) - widen(b)));       \
    }                                                                                      \
    PURE half##n normalize(half##n p) { return narrow(normalize(widen(p))); }
NORMS() NORMS(2) NORMS(3) NORMS(4)
