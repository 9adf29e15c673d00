// A sub-group's reductions and scans.
#include "combine.h"

#define FORMS(T, prefix, op)                                                        \
    OVERLOAD T prefix##_reduce_##op(T x) { return reduce_##op(x); }                 \
    OVERLOAD T prefix##_scan_inclusive_##op(T x) { return scan_inclusive_##op(x); } \
    OVERLOAD T prefix##_scan_exclusive_##op(T x) { return scan_exclusive_##op(x); }

#define UNIFORM(T, op, ...) FORMS(T, sub_group, op)
#define NON_UNIFORM(T, op, ...)          \
    FORMS(T, sub_group_non_uniform, op)  \
    OVERLOAD T sub_group_clustered_reduce_##op(T x, uint count) { return clustered_##op(x, count); }

#define INTEGER_TYPE(T, ...) INTEGER_BASICS(UNIFORM, T) INTEGER(NON_UNIFORM, T)
#define FLOAT_TYPE(T, ...) FLOAT_BASICS(UNIFORM, T) FLOAT(NON_UNIFORM, T)
FOR_INTEGERS(INTEGER_TYPE)
FOR_FLOATS(FLOAT_TYPE)

#define LOGICAL_FORM(form, op) \
    OVERLOAD int sub_group_non_uniform_##form##_logical_##op(int x) { return form##_##op((int)(x != 0)) & 1; }
#define LOGICAL(op)                                                                                   \
    LOGICAL_FORM(reduce, op) LOGICAL_FORM(scan_inclusive, op) LOGICAL_FORM(scan_exclusive, op)        \
    OVERLOAD int sub_group_clustered_reduce_logical_##op(int x, uint count) {                         \
        return clustered_##op((int)(x != 0), count);                                                  \
    }
LOGICAL(and)
LOGICAL(or)
LOGICAL(xor)
