// The functions that ask about a generic pointer. Other built-ins get their generic forms from the compiler.
#include "intrinsics.h"

// The library is compiled without the feature, which would change what its other pointers mean.
#define ANY __attribute__((opencl_generic))

enum { PRIVATE = 0, GLOBAL = 1, LOCAL = 3 };
PURE uint __vulcl_space_of(const ANY void *pointer);

#define TO_SPACE(space, number)                                                                      \
    space void *__to_##space(ANY void *pointer) {                                                    \
        return __vulcl_space_of(pointer) == number ? __builtin_astype(pointer, space void *) : 0;    \
    }
TO_SPACE(global, GLOBAL)
TO_SPACE(local, LOCAL)
TO_SPACE(private, PRIVATE)

OVERLOAD cl_mem_fence_flags get_fence(const ANY void *pointer) {
    uint space = __vulcl_space_of(pointer);
    return space == GLOBAL ? CLK_GLOBAL_MEM_FENCE : space == LOCAL ? CLK_LOCAL_MEM_FENCE : 0;
}
OVERLOAD cl_mem_fence_flags get_fence(ANY void *pointer) { return get_fence((const ANY void *)pointer); }
