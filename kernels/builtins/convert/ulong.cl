// Conversions to `ulong`.
#include "to_integer.h"

TO_INTEGER(ulong)
