// Written by tools/coefficients/generate.py: change that, not this.
// NAME_2 and NAME_3 are what the terms before them leave of the exact value.
#pragma once

#define PI (0x1.921fb54442d18p+1)
#define PI_2 (0x1.1a62633145c07p-53)
#define HALF_PI (0x1.921fb54442d18p+0)
#define HALF_PI_2 (0x1.1a62633145c07p-54)
#define HALF_PI_3 (-0x1.f1976b7ed8fbcp-110)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define INVERSE_PI_2 (-0x1.6b01ec5417056p-56)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define THIRD (0x1.5555555555555p-2)
#define THIRD_2 (0x1.5555555555555p-56)
#define LN_2 (0x1.62e42fefa39efp-1)
#define SHORT_LN_2 (0x1.62e42fefa4p-1)
#define SHORT_LN_2_2 (-0x1.8432a1b0e2634p-43)
#define SHORT_LOG10_2 (0x1.34413509f8p-2)
#define SHORT_LOG10_2_2 (-0x1.80433b83b532ap-44)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_2 (0x1.777d0ffda0d24p-56)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define LOG2_10_2 (0x1.7f2495fb7fa6dp-53)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_E_2 (0x1.95355baaafad3p-57)
#define LN_SQRT_TWO_PI (0x1.d67f1c864beb5p-1)
#define ERFC_PIVOT (0x1p+2)
#define ERFC_VANISHES (0x1.cp+4)
#define STIRLING_FROM (0x1.4p+3)

// The bits of 1 / (2 pi), after one word of zeros.
#define TURN_BITS { \
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158, \
    0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121, 0x3a671c09ad17df90, \
    0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e, 0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, \
    0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea, \
}
// pi / 4 as a fraction of one word.
#define QUARTER_PI_BITS 0xc90fdaa22168c235

// exp(x) = 1 + x + x^2 P(x)
// P is fitted on [-0.3473, 0.3473]. Relative error: 2^-61.5.
static constant long exp_tail_terms[] = {
    0x47c4387d6L, 0x35ebf5c5d8L, 0x24fca328ce9L, 0x171ddf7d2875L, 0xd00d00c5a6e0L, 0x6806806c05590L, 0x2d82d82d836652L,
    0x1111111110f63b0L, 0x555555555555300L, 0x1555555555555900L, 0x4000000000000000L,
};
#define exp_tail_in_fixed_point(x) fixed_polynomial(x, exp_tail_terms, 11, -63)
static inline real exp_tail(real x) {
    if (IN_SOFTWARE) return exp_tail_in_fixed_point(x);
    real p = 0x1.1f10e1f566abap-29;
    p = multiply_add(p, x, 0x1.af5fae2ebcdcbp-26);
    p = multiply_add(p, x, 0x1.27e519467463dp-22);
    p = multiply_add(p, x, 0x1.71ddf7d2874c1p-19);
    p = multiply_add(p, x, 0x1.a01a018b4dc03p-16);
    p = multiply_add(p, x, 0x1.a01a01b01563fp-13);
    p = multiply_add(p, x, 0x1.6c16c16c1b329p-10);
    p = multiply_add(p, x, 0x1.111111110f63bp-7);
    p = multiply_add(p, x, 0x1.555555555554cp-5);
    p = multiply_add(p, x, 0x1.5555555555559p-3);
    p = multiply_add(p, x, 0x1p-1);
    return p;
}

// 2^x = 1 + x P(x)
// P is fitted on [-0.501, 0.501]. Relative error: 2^-57.3.
static constant long exp2_tail_terms[] = {
    0xf49b47d2L, 0xf30e71069L, 0xda92a58a29L, 0xb15fe35c6dcL, 0x7ff2ff14e3e4L, 0x50c244c3cca22L, 0x2bb0ffcf14479cL,
    0x13b2ab6fb9ff570L, 0x71ac235c1284740L, 0x1ebfbdff82c5a500L, 0x58b90bfbe8e7bc00L,
};
#define exp2_tail_in_fixed_point(x) fixed_polynomial(x, exp2_tail_terms, 11, -63)
static inline real exp2_tail(real x) {
    if (IN_SOFTWARE) return exp2_tail_in_fixed_point(x);
    real p = 0x1.e9368fa354e48p-32;
    p = multiply_add(p, x, 0x1.e61ce20d16d4dp-28);
    p = multiply_add(p, x, 0x1.b5254b14510fbp-24);
    p = multiply_add(p, x, 0x1.62bfc6b8db8ep-20);
    p = multiply_add(p, x, 0x1.ffcbfc538f8fdp-17);
    p = multiply_add(p, x, 0x1.4309130f3288ap-13);
    p = multiply_add(p, x, 0x1.5d87fe78a23cep-10);
    p = multiply_add(p, x, 0x1.3b2ab6fb9ff57p-7);
    p = multiply_add(p, x, 0x1.c6b08d704a11dp-5);
    p = multiply_add(p, x, 0x1.ebfbdff82c5a5p-3);
    p = multiply_add(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// 10^x = 1 + x P(x)
// P is fitted on [-0.1508, 0.1508]. Relative error: 2^-57.9.
static constant long exp10_tail_terms[] = {
    0x53106f730fd3L, 0x1f8facff93093L, 0x9761ffb1661b2L, 0x2913247991560aL, 0xa08b51fac748e0L, 0x22dc9be53e03e00L,
    0x69fb5c224220400L, 0x11429ffd20ea8400L, 0x257aec13fb1a2800L, 0x411c164778ade400L, 0x54d4931cf3a9ac00L,
    0x49aec6eed5545800L,
};
#define exp10_tail_in_fixed_point(x) fixed_polynomial(x, exp10_tail_terms, 12, -61)
static inline real exp10_tail(real x) {
    if (IN_SOFTWARE) return exp10_tail_in_fixed_point(x);
    real p = 0x1.4c41bdcc3f4d5p-15;
    p = multiply_add(p, x, 0x1.f8facff930934p-13);
    p = multiply_add(p, x, 0x1.2ec3ff62cc365p-10);
    p = multiply_add(p, x, 0x1.489923cc8ab05p-8);
    p = multiply_add(p, x, 0x1.4116a3f58e91cp-6);
    p = multiply_add(p, x, 0x1.16e4df29f01fp-4);
    p = multiply_add(p, x, 0x1.a7ed70890881p-3);
    p = multiply_add(p, x, 0x1.1429ffd20ea84p-1);
    p = multiply_add(p, x, 0x1.2bd7609fd8d14p+0);
    p = multiply_add(p, x, 0x1.0470591de2b79p+1);
    p = multiply_add(p, x, 0x1.53524c73cea6bp+1);
    p = multiply_add(p, x, 0x1.26bb1bbb55516p+1);
    return p;
}

// sinh(s) = s + s^3 P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-61.5.
static constant long sinh_tail_terms[] = {
    0x1b52ea7L, 0x16118dfb3L, 0xd73235a66aL, 0x5c778e9015b7L, 0x1a01a01a0318d3L, 0x444444444441000L,
    0x5555555555555800L,
};
#define sinh_tail_in_fixed_point(x) fixed_polynomial(x, sinh_tail_terms, 7, -65)
static inline real sinh_tail(real x) {
    if (IN_SOFTWARE) return sinh_tail_in_fixed_point(x);
    real p = 0x1.b52ea7510497dp-41;
    p = multiply_add(p, x, 0x1.6118dfb2fe615p-33);
    p = multiply_add(p, x, 0x1.ae646b4cd4e38p-26);
    p = multiply_add(p, x, 0x1.71de3a4056daap-19);
    p = multiply_add(p, x, 0x1.a01a01a0318d3p-13);
    p = multiply_add(p, x, 0x1.111111111104p-7);
    p = multiply_add(p, x, 0x1.5555555555556p-3);
    return p;
}

// log(1 + x) = x + x^2 P(x)
// P is fitted on [-0.2929, 0.4142]. Relative error: 2^-56.5.
static constant long log_tail_terms[] = {
    0x348d7e3a80b7e20L, -0x79c535718da3f40L, 0x85affc4f7922100L, -0x74ba9bc02a68ac0L, 0x7400c0a38929ac0L,
    -0x7ecbd171c7f5000L, 0x88e7cf413dd2c80L, -0x926f89d8c838a80L, 0x9d85d2bbace0000L, -0xaaa8262e95bee80L,
    0xba2e9c64c23dd00L, -0xcccce54c94b7280L, 0xe38e391f19bc380L, -0xffffff75b8ed980L, 0x1249249215cc1400L,
    -0x155555556fd30f00L, 0x199999999a384400L, -0x1fffffffffda9000L, 0x2aaaaaaaaaaa2000L, -0x4000000000001000L,
};
#define log_tail_in_fixed_point(x) fixed_polynomial(x, log_tail_terms, 20, -63)
static inline real log_tail(real x) {
    if (IN_SOFTWARE) return log_tail_in_fixed_point(x);
    real p = 0x1.a46bf1d405bf1p-6;
    p = multiply_add(p, x, -0x1.e714d5c6368fdp-5);
    p = multiply_add(p, x, 0x1.0b5ff89ef2442p-4);
    p = multiply_add(p, x, -0x1.d2ea6f00a9a2bp-5);
    p = multiply_add(p, x, 0x1.d003028e24a6bp-5);
    p = multiply_add(p, x, -0x1.fb2f45c71fd4p-5);
    p = multiply_add(p, x, 0x1.11cf9e827ba59p-4);
    p = multiply_add(p, x, -0x1.24df13b190715p-4);
    p = multiply_add(p, x, 0x1.3b0ba57759cp-4);
    p = multiply_add(p, x, -0x1.55504c5d2b7ddp-4);
    p = multiply_add(p, x, 0x1.745d38c9847bap-4);
    p = multiply_add(p, x, -0x1.9999ca99296e5p-4);
    p = multiply_add(p, x, 0x1.c71c723e33787p-4);
    p = multiply_add(p, x, -0x1.fffffeeb71db3p-4);
    p = multiply_add(p, x, 0x1.249249215cc14p-3);
    p = multiply_add(p, x, -0x1.55555556fd30fp-3);
    p = multiply_add(p, x, 0x1.99999999a3844p-3);
    p = multiply_add(p, x, -0x1.fffffffffda9p-3);
    p = multiply_add(p, x, 0x1.555555555551p-2);
    p = multiply_add(p, x, -0x1.0000000000004p-1);
    return p;
}

// atanh(s) = s + s^3 / 3 + s^5 P(s^2)
// P is fitted on [0, 0.0295]. Relative error: 2^-66.1.
static constant long atanh_far_tail_terms[] = {
    0x21cd28b8e3672800L, 0x21ef7323ec9d8600L, 0x2763e3b4478b9a00L, 0x2e8b9d1806d2a600L, 0x38e38e461ee4e000L,
    0x4924924915427800L, 0x66666666666d2c00L,
};
#define atanh_far_tail_in_fixed_point(x) fixed_polynomial(x, atanh_far_tail_terms, 7, -65)
static inline real atanh_far_tail(real x) {
    if (IN_SOFTWARE) return atanh_far_tail_in_fixed_point(x);
    real p = 0x1.0e6945c71b394p-4;
    p = multiply_add(p, x, 0x1.0f7b991f64ec3p-4);
    p = multiply_add(p, x, 0x1.3b1f1da23c5cdp-4);
    p = multiply_add(p, x, 0x1.745ce8c036953p-4);
    p = multiply_add(p, x, 0x1.c71c7230f727p-4);
    p = multiply_add(p, x, 0x1.249249245509ep-3);
    p = multiply_add(p, x, 0x1.9999999999b4bp-3);
    return p;
}

// sin(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.617]. Relative error: 2^-57.9.
static constant long sin_tail_terms[] = {
    0x15d8e2f8eL, -0xd72f2a2dbbL, 0x5c778d57b941L, -0x1a01a019bf1fc4L, 0x4444444443dd700L, -0x5555555555552000L,
};
#define sin_tail_in_fixed_point(x) fixed_polynomial(x, sin_tail_terms, 6, -65)
static inline real sin_tail(real x) {
    if (IN_SOFTWARE) return sin_tail_in_fixed_point(x);
    real p = 0x1.5d8e2f8d91d3p-33;
    p = multiply_add(p, x, -0x1.ae5e545b758bcp-26);
    p = multiply_add(p, x, 0x1.71de355ee5043p-19);
    p = multiply_add(p, x, -0x1.a01a019bf1fc4p-13);
    p = multiply_add(p, x, 0x1.111111110f75cp-7);
    p = multiply_add(p, x, -0x1.5555555555548p-3);
    return p;
}

// cos(s) = 1 + s^2 P(s^2)
// P is fitted on [0, 0.617]. Relative error: 2^-63.8.
static constant long cos_tail_terms[] = {
    -0x63e7d71L, 0x47ba732b8L, -0x24fc9efb1b8L, 0xd00d00ce343bL, -0x2d82d82d829c92L, 0x555555555555280L,
    -0x4000000000000000L,
};
#define cos_tail_in_fixed_point(x) fixed_polynomial(x, cos_tail_terms, 7, -63)
static inline real cos_tail(real x) {
    if (IN_SOFTWARE) return cos_tail_in_fixed_point(x);
    real p = -0x1.8f9f5c401d211p-37;
    p = multiply_add(p, x, 0x1.1ee9ccade9593p-29);
    p = multiply_add(p, x, -0x1.27e4f7d8dc0aep-22);
    p = multiply_add(p, x, 0x1.a01a019c68759p-16);
    p = multiply_add(p, x, -0x1.6c16c16c14e49p-10);
    p = multiply_add(p, x, 0x1.555555555554ap-5);
    p = multiply_add(p, x, -0x1p-1);
    return p;
}

// tan(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.617]. Relative error: 2^-56.1.
static constant long tan_tail_terms[] = {
    0x15c8039751737L, -0x2ea67edd29d14L, 0x5d06f9e90761dL, -0x1acf383b088caL, 0x8e8898b8fb5feL, 0xe97e089812e5dL,
    0x26fdce6eade918L, 0x5f573516e5f7a4L, 0xeb6c8a22cb04a0L, 0x244dc2676c4d560L, 0x5993d2681fd8a40L, 0xdd0dd0da4a1bd80L,
    0x2222222222ff8800L, 0x555555555553d000L,
};
#define tan_tail_in_fixed_point(x) fixed_polynomial(x, tan_tail_terms, 14, -64)
static inline real tan_tail(real x) {
    if (IN_SOFTWARE) return tan_tail_in_fixed_point(x);
    real p = 0x1.5c8039751736bp-16;
    p = multiply_add(p, x, -0x1.7533f6e94e8a1p-15);
    p = multiply_add(p, x, 0x1.741be7a41d873p-14);
    p = multiply_add(p, x, -0x1.acf383b088c9fp-16);
    p = multiply_add(p, x, 0x1.1d113171f6bfbp-13);
    p = multiply_add(p, x, 0x1.d2fc113025cbap-13);
    p = multiply_add(p, x, 0x1.37ee73756f48cp-11);
    p = multiply_add(p, x, 0x1.7d5cd45b97de9p-10);
    p = multiply_add(p, x, 0x1.d6d9144596094p-9);
    p = multiply_add(p, x, 0x1.226e133b626abp-7);
    p = multiply_add(p, x, 0x1.664f49a07f629p-6);
    p = multiply_add(p, x, 0x1.ba1ba1b49437bp-5);
    p = multiply_add(p, x, 0x1.1111111117fc4p-3);
    p = multiply_add(p, x, 0x1.55555555554f4p-2);
    return p;
}

// asin(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.25]. Relative error: 2^-55.8.
static constant long asin_tail_terms[] = {
    0x104975b2137fa300L, -0x83ad4803c818680L, 0x9f2e6da057b0780L, 0x35c528dc2b78120L, 0x639f39d03f25380L,
    0x71c21da9bfb6880L, 0x8e35ababa143080L, 0xb744fea699be300L, 0xf8e395ed9c1b780L, 0x16db6db438bf1d00L,
    0x266666666da18c00L, 0x55555555554e6400L,
};
#define asin_tail_in_fixed_point(x) fixed_polynomial(x, asin_tail_terms, 12, -65)
static inline real asin_tail(real x) {
    if (IN_SOFTWARE) return asin_tail_in_fixed_point(x);
    real p = 0x1.04975b2137fa3p-5;
    p = multiply_add(p, x, -0x1.075a90079030dp-6);
    p = multiply_add(p, x, 0x1.3e5cdb40af60fp-6);
    p = multiply_add(p, x, 0x1.ae2946e15bc09p-8);
    p = multiply_add(p, x, 0x1.8e7ce740fc94ep-7);
    p = multiply_add(p, x, 0x1.c70876a6feda2p-7);
    p = multiply_add(p, x, 0x1.1c6b575742861p-6);
    p = multiply_add(p, x, 0x1.6e89fd4d337c6p-6);
    p = multiply_add(p, x, 0x1.f1c72bdb3836fp-6);
    p = multiply_add(p, x, 0x1.6db6db438bf1dp-5);
    p = multiply_add(p, x, 0x1.333333336d0c6p-4);
    p = multiply_add(p, x, 0x1.5555555555399p-3);
    return p;
}

// atan(s) = s + s^3 P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-57.3.
static constant long atan_tail_terms[] = {
    0x35e7855352ccL, -0x26e82f41fea3eL, 0xd5603f5ff9ec3L, -0x2e75077309de5eL, 0x74537f67616858L, -0xe17fa8fefe8b60L,
    0x165cb8622058a20L, -0x1e7f86ec5a95eb0L, 0x2571553ea0deb80L, -0x2b2a557a3d373c0L, 0x30576c6cb51e9a0L,
    -0x35caa12d32f9720L, 0x3c372fe7b49ec80L, -0x44438874aa9be00L, 0x4ec4d82a51c1f00L, -0x5d17444a0e28380L,
    0x71c71c5dfc76180L, -0x92492491adc6e80L, 0xccccccccca59500L, -0x1555555555551d00L,
};
#define atan_tail_in_fixed_point(x) fixed_polynomial(x, atan_tail_terms, 20, -62)
static inline real atan_tail(real x) {
    if (IN_SOFTWARE) return atan_tail_in_fixed_point(x);
    real p = 0x1.af3c2a9a965ccp-17;
    p = multiply_add(p, x, -0x1.37417a0ff51ecp-13);
    p = multiply_add(p, x, 0x1.aac07ebff3d86p-11);
    p = multiply_add(p, x, -0x1.73a83b984ef2fp-9);
    p = multiply_add(p, x, 0x1.d14dfd9d85a16p-8);
    p = multiply_add(p, x, -0x1.c2ff51fdfd16cp-7);
    p = multiply_add(p, x, 0x1.65cb8622058a2p-6);
    p = multiply_add(p, x, -0x1.e7f86ec5a95ebp-6);
    p = multiply_add(p, x, 0x1.2b8aa9f506f5cp-5);
    p = multiply_add(p, x, -0x1.5952abd1e9b9ep-5);
    p = multiply_add(p, x, 0x1.82bb6365a8f4dp-5);
    p = multiply_add(p, x, -0x1.ae55096997cb9p-5);
    p = multiply_add(p, x, 0x1.e1b97f3da4f64p-5);
    p = multiply_add(p, x, -0x1.110e21d2aa6f8p-4);
    p = multiply_add(p, x, 0x1.3b1360a94707cp-4);
    p = multiply_add(p, x, -0x1.745d112838a0ep-4);
    p = multiply_add(p, x, 0x1.c71c7177f1d86p-4);
    p = multiply_add(p, x, -0x1.249249235b8ddp-3);
    p = multiply_add(p, x, 0x1.9999999994b2ap-3);
    p = multiply_add(p, x, -0x1.555555555551dp-2);
    return p;
}

// erf(s) = s P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-56.0.
static constant long erf_factor_terms[] = {
    -0xd56ff6c6L, 0xeb68894f0L, -0xadfdcfc1c3L, 0x6e5f71f3452L, -0x3e9942617a96L, 0x1f9a2b66c1a28L, -0xe016d80524997L,
    0x5596f33de64630L, -0x1b82ce311eba5f0L, 0x738bc8681020b80L, -0x1812746b0379b100L, 0x48375d410a6db400L,
};
#define erf_factor_in_fixed_point(x) fixed_polynomial(x, erf_factor_terms, 12, -62)
static inline real erf_factor(real x) {
    if (IN_SOFTWARE) return erf_factor_in_fixed_point(x);
    real p = -0x1.aadfed8c5cab7p-31;
    p = multiply_add(p, x, 0x1.d6d1129df1c7dp-27);
    p = multiply_add(p, x, -0x1.5bfb9f8386962p-23);
    p = multiply_add(p, x, 0x1.b97dc7cd14904p-20);
    p = multiply_add(p, x, -0x1.f4ca130bd4b37p-17);
    p = multiply_add(p, x, 0x1.f9a2b66c1a28p-14);
    p = multiply_add(p, x, -0x1.c02db00a4932ep-11);
    p = multiply_add(p, x, 0x1.565bccf79918cp-8);
    p = multiply_add(p, x, -0x1.b82ce311eba5fp-6);
    p = multiply_add(p, x, 0x1.ce2f21a04082ep-4);
    p = multiply_add(p, x, -0x1.812746b0379b1p-2);
    p = multiply_add(p, x, 0x1.20dd750429b6dp+0);
    return p;
}

// erfc(s) exp(s^2) (1 + 2s) = P((s - ERFC_PIVOT) / (s + ERFC_PIVOT))
// P is fitted on [-0.7778, 0.75]. Relative error: 2^-54.6.
static constant long scaled_erfc_terms[] = {
    -0xa9031348dL, -0xc74e139dcL, 0x6f76c81a10L, 0x45f9ffef94L, -0x370b2379b22L, 0x1443002e756L, 0x17efd72531a7L,
    -0x2f16476cb322L, -0x665573158938L, 0x277c277ca7ea2L, -0x343be79118906L, -0xc6a5543e33b25L, 0x52719ca7a6a5ccL,
    -0x109623873e1f370L, 0x260f3dbec88c960L, -0x43ec1b7fab27680L, 0x5ffb801384eb9c0L, -0x6776c8f0f903080L,
    0x45bb3bf3e94ca80L, 0xfbfaefb37e4608L, -0x8ef8d68aa514700L, 0x4ee9645ba7f5fc00L,
};
#define scaled_erfc_in_fixed_point(x) fixed_polynomial(x, scaled_erfc_terms, 22, -62)
static inline real scaled_erfc(real x) {
    if (IN_SOFTWARE) return scaled_erfc_in_fixed_point(x);
    real p = -0x1.520626919a90ep-27;
    p = multiply_add(p, x, -0x1.8e9c273b8168ap-27);
    p = multiply_add(p, x, 0x1.bddb20683fbb1p-24);
    p = multiply_add(p, x, 0x1.17e7ffbe4f55ep-24);
    p = multiply_add(p, x, -0x1.b8591bcd913cdp-21);
    p = multiply_add(p, x, 0x1.443002e755a82p-22);
    p = multiply_add(p, x, 0x1.7efd72531a72p-18);
    p = multiply_add(p, x, -0x1.78b23b65990f4p-17);
    p = multiply_add(p, x, -0x1.9955cc5624dfbp-16);
    p = multiply_add(p, x, 0x1.3be13be53f50cp-13);
    p = multiply_add(p, x, -0x1.a1df3c88c483p-13);
    p = multiply_add(p, x, -0x1.8d4aa87c6764ap-11);
    p = multiply_add(p, x, 0x1.49c6729e9a973p-8);
    p = multiply_add(p, x, -0x1.09623873e1f37p-6);
    p = multiply_add(p, x, 0x1.3079edf64464bp-5);
    p = multiply_add(p, x, -0x1.0fb06dfeac9dap-4);
    p = multiply_add(p, x, 0x1.7fee004e13ae7p-4);
    p = multiply_add(p, x, -0x1.9ddb23c3e40c2p-4);
    p = multiply_add(p, x, 0x1.16ecefcfa532ap-4);
    p = multiply_add(p, x, 0x1.f7f5df66fc8c1p-7);
    p = multiply_add(p, x, -0x1.1df1ad154a28ep-3);
    p = multiply_add(p, x, 0x1.3ba5916e9fd7fp+0);
    return p;
}

// 1 / gamma(1 + x) = 1 + x P(x)
// P is fitted on [-0.5, 0.5]. Relative error: 2^-56.7.
static constant long inverse_gamma_tail_terms[] = {
    0xb2a537e60L, 0xa71b325d4L, -0x1b9e441c878L, 0x9825610d2eeL, -0xa7d4f47df01L, -0xa8e78bc07fddL, 0x43229ddea8da6L,
    -0x70d93f06685f2L, -0x262e22592dd81aL, 0xec8ce293469658L, -0x13b4af2848d6be0L, -0x566bc40f0c8e640L,
    0x15512320b4400800L, -0x56057a3e89c3380L, -0x53f3d009abe8b800L, 0x49e233f1bed86400L,
};
#define inverse_gamma_tail_in_fixed_point(x) fixed_polynomial(x, inverse_gamma_tail_terms, 16, -63)
static inline real inverse_gamma_tail(real x) {
    if (IN_SOFTWARE) return inverse_gamma_tail_in_fixed_point(x);
    real p = 0x1.654a6fcbfffd2p-28;
    p = multiply_add(p, x, 0x1.4e3664ba88edep-28);
    p = multiply_add(p, x, -0x1.b9e441c87852bp-23);
    p = multiply_add(p, x, 0x1.304ac21a5dc93p-20);
    p = multiply_add(p, x, -0x1.4fa9e8fbe02ecp-20);
    p = multiply_add(p, x, -0x1.51cf1780ffb9bp-16);
    p = multiply_add(p, x, 0x1.0c8a777aa3699p-13);
    p = multiply_add(p, x, -0x1.c364fc19a17c8p-13);
    p = multiply_add(p, x, -0x1.317112c96ec0dp-10);
    p = multiply_add(p, x, 0x1.d919c5268d2cbp-8);
    p = multiply_add(p, x, -0x1.3b4af2848d6bep-7);
    p = multiply_add(p, x, -0x1.59af103c32399p-5);
    p = multiply_add(p, x, 0x1.5512320b44008p-3);
    p = multiply_add(p, x, -0x1.5815e8fa270cep-5);
    p = multiply_add(p, x, -0x1.4fcf4026afa2ep-1);
    p = multiply_add(p, x, 0x1.2788cfc6fb619p-1);
    return p;
}

// log(gamma(s)) = (s - 1/2) log(s) - s + log(2 pi) / 2 + P(1 / s^2) / s
// P is fitted on [0, 0.01]. Relative error: 2^-55.7.
static constant long stirling_tail_terms[] = {
    0xcf9a45f92f9718L, -0x9be8f3e57f5858L, 0xd00cdc698bd0b8L, -0x2d82d82c79ef7a0L, 0x5555555555533800L,
};
#define stirling_tail_in_fixed_point(x) fixed_polynomial(x, stirling_tail_terms, 5, -66)
static inline real stirling_tail(real x) {
    if (IN_SOFTWARE) return stirling_tail_in_fixed_point(x);
    real p = 0x1.9f348bf25f2e3p-11;
    p = multiply_add(p, x, -0x1.37d1e7cafeb0bp-11);
    p = multiply_add(p, x, 0x1.a019b8d317a17p-11);
    p = multiply_add(p, x, -0x1.6c16c163cf7bdp-9);
    p = multiply_add(p, x, 0x1.55555555554cep-4);
    return p;
}
