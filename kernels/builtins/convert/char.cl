// Conversions to `char`.
#include "to_integer.h"

TO_INTEGER(char)
