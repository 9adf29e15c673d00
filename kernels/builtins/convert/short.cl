// Conversions to `short`.
#include "to_integer.h"

TO_INTEGER(short)
