// Conversions to `uint`.
#include "to_integer.h"

TO_INTEGER(uint)
