// Written by tools/coefficients/generate.py: change that, not this.
// NAME_2 and NAME_3 are what the terms before them leave of the exact value.
#pragma once

#define PI (0x1.921fb6p+1f)
#define PI_2 (-0x1.777a5cp-24f)
#define HALF_PI (0x1.921fb6p+0f)
#define HALF_PI_2 (-0x1.777a5cp-25f)
#define HALF_PI_3 (-0x1.ee59dap-50f)
#define INVERSE_PI (0x1.45f306p-2f)
#define INVERSE_PI_2 (0x1.b9391p-27f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define THIRD (0x1.555556p-2f)
#define THIRD_2 (-0x1.555556p-27f)
#define LN_2 (0x1.62e43p-1f)
#define SHORT_LN_2 (0x1.62e4p-1f)
#define SHORT_LN_2_2 (0x1.7f7d1cp-20f)
#define SHORT_LOG10_2 (0x1.344p-2f)
#define SHORT_LOG10_2_2 (0x1.3509f8p-18f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_2 (0x1.4ae0cp-26f)
#define LOG2_10 (0x1.a934fp+1f)
#define LOG2_10_2 (0x1.2f346ep-24f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_E_2 (-0x1.5b235ep-27f)
#define LN_SQRT_TWO_PI (0x1.d67f1cp-1f)
#define ERFC_PIVOT (0x1p+1f)
#define ERFC_VANISHES (0x1.6p+3f)
#define STIRLING_FROM (0x1.4p+3f)

// The bits of 1 / (2 pi), after one word of zeros.
#define TURN_BITS { \
    0x00000000, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea, \
}
// pi / 4 as a fraction of one word.
#define QUARTER_PI_BITS 0xc90fdaa2

// exp(x) = 1 + x + x^2 P(x)
// P is fitted on [-0.3473, 0.3473]. Relative error: 2^-26.1.
static inline real exp_tail(real x) {
    real p = 0x1.6b6b2p-10f;
    p = multiply_add(p, x, 0x1.122a4p-7f);
    p = multiply_add(p, x, 0x1.55571ep-5f);
    p = multiply_add(p, x, 0x1.5554acp-3f);
    p = multiply_add(p, x, 0x1.fffffep-2f);
    return p;
}

// 2^x = 1 + x P(x)
// P is fitted on [-0.501, 0.501]. Relative error: 2^-28.0.
static inline real exp2_tail(real x) {
    real p = 0x1.3f994ap-13f;
    p = multiply_add(p, x, 0x1.5f0bdap-10f);
    p = multiply_add(p, x, 0x1.3b30aap-7f);
    p = multiply_add(p, x, 0x1.c6af76p-5f);
    p = multiply_add(p, x, 0x1.ebfbd8p-3f);
    p = multiply_add(p, x, 0x1.62e43p-1f);
    return p;
}

// 10^x = 1 + x P(x)
// P is fitted on [-0.1508, 0.1508]. Relative error: 2^-28.3.
static inline real exp10_tail(real x) {
    real p = 0x1.a48ae2p-3f;
    p = multiply_add(p, x, 0x1.156be8p-1f);
    p = multiply_add(p, x, 0x1.2bdbe4p+0f);
    p = multiply_add(p, x, 0x1.046f9ap+1f);
    p = multiply_add(p, x, 0x1.535248p+1f);
    p = multiply_add(p, x, 0x1.26bb1cp+1f);
    return p;
}

// sinh(s) = s + s^3 P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-25.3.
static inline real sinh_tail(real x) {
    real p = 0x1.ab3fdp-13f;
    p = multiply_add(p, x, 0x1.10f768p-7f);
    p = multiply_add(p, x, 0x1.555598p-3f);
    return p;
}

// log(1 + x) = x + x^2 P(x)
// P is fitted on [-0.2929, 0.4142]. Relative error: 2^-24.8.
static inline real log_tail(real x) {
    real p = 0x1.5c710ep-4f;
    p = multiply_add(p, x, -0x1.22c258p-3f);
    p = multiply_add(p, x, 0x1.3231b2p-3f);
    p = multiply_add(p, x, -0x1.53b8c8p-3f);
    p = multiply_add(p, x, 0x1.98cb16p-3f);
    p = multiply_add(p, x, -0x1.00028ap-2f);
    p = multiply_add(p, x, 0x1.555702p-2f);
    p = multiply_add(p, x, -0x1p-1f);
    return p;
}

// atanh(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.0295]. Relative error: 2^-30.2.
static inline real atanh_tail(real x) {
    real p = 0x1.31e2cep-3f;
    p = multiply_add(p, x, 0x1.995ecap-3f);
    p = multiply_add(p, x, 0x1.55557ap-2f);
    return p;
}

// sin(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.6418]. Relative error: 2^-27.6.
static inline real sin_tail(real x) {
    real p = -0x1.98e984p-13f;
    p = multiply_add(p, x, 0x1.11061ep-7f);
    p = multiply_add(p, x, -0x1.555542p-3f);
    return p;
}

// cos(s) = 1 + s^2 P(s^2)
// P is fitted on [0, 0.6418]. Relative error: 2^-32.6.
static inline real cos_tail(real x) {
    real p = 0x1.99989cp-16f;
    p = multiply_add(p, x, -0x1.6c0b04p-10f);
    p = multiply_add(p, x, 0x1.555548p-5f);
    p = multiply_add(p, x, -0x1p-1f);
    return p;
}

// tan(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.6418]. Relative error: 2^-25.2.
static inline real tan_tail(real x) {
    real p = 0x1.400f0cp-7f;
    p = multiply_add(p, x, 0x1.44c05ap-9f);
    p = multiply_add(p, x, 0x1.96c92ap-6f);
    p = multiply_add(p, x, 0x1.b4a2fcp-5f);
    p = multiply_add(p, x, 0x1.1134bap-3f);
    p = multiply_add(p, x, 0x1.5554bcp-2f);
    return p;
}

// asin(s) = s + s^3 P(s^2)
// P is fitted on [0, 0.25]. Relative error: 2^-27.6.
static inline real asin_tail(real x) {
    real p = 0x1.58f46p-5f;
    p = multiply_add(p, x, 0x1.8caecep-6f);
    p = multiply_add(p, x, 0x1.747212p-5f);
    p = multiply_add(p, x, 0x1.330246p-4f);
    p = multiply_add(p, x, 0x1.5555c8p-3f);
    return p;
}

// atan(s) = s + s^3 P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-25.6.
static inline real atan_tail(real x) {
    real p = 0x1.747062p-9f;
    p = multiply_add(p, x, -0x1.06f59p-6f);
    p = multiply_add(p, x, 0x1.5dbd24p-5f);
    p = multiply_add(p, x, -0x1.338896p-4f);
    p = multiply_add(p, x, 0x1.b40856p-4f);
    p = multiply_add(p, x, -0x1.22ef6ap-3f);
    p = multiply_add(p, x, 0x1.99759cp-3f);
    p = multiply_add(p, x, -0x1.5554cap-2f);
    return p;
}

// erf(s) = s P(s^2)
// P is fitted on [0, 1]. Relative error: 2^-24.2.
static inline real erf_factor(real x) {
    real p = 0x1.036a28p-14f;
    p = multiply_add(p, x, -0x1.873b3cp-11f);
    p = multiply_add(p, x, 0x1.4f79fep-8f);
    p = multiply_add(p, x, -0x1.b747d4p-6f);
    p = multiply_add(p, x, 0x1.ce1fccp-4f);
    p = multiply_add(p, x, -0x1.8126d2p-2f);
    p = multiply_add(p, x, 0x1.20dd74p+0f);
    return p;
}

// erfc(s) exp(s^2) (1 + 2s) = P((s - ERFC_PIVOT) / (s + ERFC_PIVOT))
// P is fitted on [-0.6, 0.6923]. Relative error: 2^-26.5.
static inline real scaled_erfc(real x) {
    real p = -0x1.8a4052p-13f;
    p = multiply_add(p, x, -0x1.4fd0f6p-10f);
    p = multiply_add(p, x, 0x1.2483c2p-10f);
    p = multiply_add(p, x, 0x1.1c279ap-7f);
    p = multiply_add(p, x, -0x1.060f68p-7f);
    p = multiply_add(p, x, -0x1.bc208ep-5f);
    p = multiply_add(p, x, 0x1.4ff85ep-3f);
    p = multiply_add(p, x, -0x1.5407c6p-3f);
    p = multiply_add(p, x, -0x1.7bf5d6p-4f);
    p = multiply_add(p, x, 0x1.46e80ep+0f);
    return p;
}

// 1 / gamma(1 + x) = 1 + x P(x)
// P is fitted on [-0.5, 0.5]. Relative error: 2^-26.4.
static inline real inverse_gamma_tail(real x) {
    real p = -0x1.4d9938p-13f;
    p = multiply_add(p, x, -0x1.20a048p-10f);
    p = multiply_add(p, x, 0x1.d6da86p-8f);
    p = multiply_add(p, x, -0x1.3b9d02p-7f);
    p = multiply_add(p, x, -0x1.59a1dap-5f);
    p = multiply_add(p, x, 0x1.551268p-3f);
    p = multiply_add(p, x, -0x1.5816c4p-5f);
    p = multiply_add(p, x, -0x1.4fcf4p-1f);
    p = multiply_add(p, x, 0x1.2788dp-1f);
    return p;
}

// log(gamma(s)) = (s - 1/2) log(s) - s + log(2 pi) / 2 + P(1 / s^2) / s
// P is fitted on [0, 0.01]. Relative error: 2^-30.7.
static inline real stirling_tail(real x) {
    real p = -0x1.6ac14ap-9f;
    p = multiply_add(p, x, 0x1.55554ep-4f);
    return p;
}
