// Conversions to `ushort`.
#include "to_integer.h"

TO_INTEGER(ushort)
