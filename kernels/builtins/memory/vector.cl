// `vloadn` and `vstoren`: one vector access that is aligned only as its elements are.
#include "types.h"

#define LOAD(space, n, T) \
    OVERLOAD T##n vload##n(size_t offset, const space T *p) { return ((const space loose_##T##n *)p)[offset]; }
#define STORE(space, n, T) \
    OVERLOAD void vstore##n(T##n value, size_t offset, space T *p) { ((space loose_##T##n *)p)[offset] = value; }
#define WIDTH(n, T)                                                \
    typedef T##n loose_##T##n __attribute__((aligned(sizeof(T)))); \
    FOR_READABLE_SPACES(LOAD, n, T) FOR_WRITABLE_SPACES(STORE, n, T)

// An access to a vector of three would touch a fourth element.
#define LOAD3(space, T)                                     \
    OVERLOAD T##3 vload3(size_t offset, const space T *p) { \
        p += 3 * offset;                                    \
        return (T##3)(vload2(0, p), p[2]);                  \
    }
#define STORE3(space, T)                                           \
    OVERLOAD void vstore3(T##3 value, size_t offset, space T *p) { \
        p += 3 * offset;                                           \
        vstore2(value.xy, 0, p);                                   \
        p[2] = value.z;                                            \
    }

#define TYPE(T, ...) \
    WIDTH(2, T) WIDTH(4, T) WIDTH(8, T) WIDTH(16, T) FOR_READABLE_SPACES(LOAD3, T) FOR_WRITABLE_SPACES(STORE3, T)
FOR_TYPES(TYPE)
