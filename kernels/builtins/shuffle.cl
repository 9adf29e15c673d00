// `shuffle` and `shuffle2`, from `m` lanes to `n`. With a constant mask nothing is left of them.
#include "types.h"

#define SHUFFLE(m, n, T, U)                                                   \
    PURE T##n shuffle(T##m x, U##n mask) {                                    \
        T##n r = 0;                                                           \
        EACH_LANE(n) r[lane] = x[(uint)mask[lane] & (m - 1)];                 \
        return r;                                                             \
    }                                                                         \
    PURE T##n shuffle2(T##m x, T##m y, U##n mask) {                           \
        T##n r = shuffle(x, mask), second = shuffle(y, mask);                 \
        EACH_LANE(n) r[lane] = (uint)mask[lane] & m ? second[lane] : r[lane]; \
        return r;                                                             \
    }

#define FROM(m, ...) \
    SHUFFLE(m, 2, __VA_ARGS__) SHUFFLE(m, 4, __VA_ARGS__) SHUFFLE(m, 8, __VA_ARGS__) SHUFFLE(m, 16, __VA_ARGS__)
#define TYPE(T, S, U, ...) FROM(2, T, U) FROM(4, T, U) FROM(8, T, U) FROM(16, T, U)
FOR_TYPES(TYPE)
