// Conversions to `uchar`.
#include "to_integer.h"

TO_INTEGER(uchar)
