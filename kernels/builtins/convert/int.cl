// Conversions to `int`.
#include "to_integer.h"

TO_INTEGER(int)
