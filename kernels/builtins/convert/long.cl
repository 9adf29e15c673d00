// Conversions to `long`.
#include "to_integer.h"

TO_INTEGER(long)
