// Casts between halves and floats, for functions on halves that do their work in floats.
#pragma once
#include "types.h"

static inline PURE float widen(half x) { return x; }
static inline PURE half narrow(float x) { return x; }

#define CASTS(n, ...)                                                                             \
    static inline PURE float##n widen(half##n x) { return __builtin_convertvector(x, float##n); } \
    static inline PURE half##n narrow(float##n x) { return __builtin_convertvector(x, half##n); }
FOR_VECTOR_WIDTHS(CASTS)
