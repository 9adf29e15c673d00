// Programs tuned for clang-based drivers call these.
//@ run bits
//@   out ulong 0x78563412 0x0807060504030201 0x1e6a2c48 3 3 13 1 0 1
//@   value uint 0x12345678
//@   value ulong 0x0102030405060708
//@   value float inf
kernel void bits(global ulong *out, uint word, ulong wide, float special)
{
    int sum;
    out[0] = __builtin_bswap32(word);
    out[1] = __builtin_bswap64(wide);
    out[2] = __builtin_bitreverse32(word);
    out[3] = __builtin_clz(word);
    out[4] = __builtin_ctzl(wide);
    out[5] = __builtin_expect(__builtin_popcountl(wide), 13);
    out[6] = __builtin_isinf(special);
    out[7] = __builtin_isfinite(special);
    out[8] = __builtin_sadd_overflow(word, INT_MAX, &sum);
}
