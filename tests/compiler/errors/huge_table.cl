//@ error with 'table' the program's variables and constants take more than 1 GiB
constant char table[0x50000000] = {0};

kernel void k(global int *out) { *out = table[*out] + (size_t)table; }
