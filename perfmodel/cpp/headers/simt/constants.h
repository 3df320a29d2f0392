// The constants of the maths library. A program's host code has them too.
#pragma once

namespace pm {
constexpr double PI = 3.14159265358979323846, ROOT_PI = 1.77245385090551602730, ROOT_2 = 1.41421356237309504880;
constexpr double LN_2 = 0.69314718055994530942, LN_10 = 2.30258509299404568402;
}

#define ASCRT_INF_F INFINITY
#define ASCRT_NAN_F NAN
#define ASCRT_ZERO_F 0.0f
#define ASCRT_NEG_ZERO_F (-0.0f)
#define ASCRT_ONE_F 1.0f
#define ASCRT_THIRD_F (1.0f / 3)
#define ASCRT_MIN_DENORM_F __FLT_DENORM_MIN__
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_NORM_HUGE_F __FLT_MAX__
#define ASCRT_PI_F float(pm::PI)
#define ASCRT_PIO2_F float(pm::PI / 2)
#define ASCRT_PIO4_F float(pm::PI / 4)
#define ASCRT_PIO8_F float(pm::PI / 8)
#define ASCRT_3PIO4_F float(3 * pm::PI / 4)
#define ASCRT_2_OVER_PI_F float(2 / pm::PI)
#define ASCRT_SQRT_2_OVER_PI_F float(pm::ROOT_2 / pm::ROOT_PI)
#define ASCRT_SQRT_TWO_F float(pm::ROOT_2)
#define ASCRT_SQRT_HALF_F float(pm::ROOT_2 / 2)
#define ASCRT_LN2_F float(pm::LN_2)
#define ASCRT_LNT_F float(pm::LN_10)
#define ASCRT_L2E_F float(1 / pm::LN_2)
#define ASCRT_L2T_F float(pm::LN_10 / pm::LN_2)
#define ASCRT_LG2_F float(pm::LN_2 / pm::LN_10)
#define ASCRT_LGE_F float(1 / pm::LN_10)
#define ASCRT_TWO_TO_M126_F 0x1p-126f
#define ASCRT_TWO_TO_23_F 0x1p23f
#define ASCRT_TWO_TO_24_F 0x1p24f
#define ASCRT_TWO_TO_31_F 0x1p31f
#define ASCRT_TWO_TO_32_F 0x1p32f
#define ASCRT_TWO_TO_126_F 0x1p126f
#define ASCRT_INF_U 0x7f800000u

#define ASCRT_ZERO_FP16 ((half)0)
#define ASCRT_NEG_ZERO_FP16 (-(half)0)
#define ASCRT_ONE_FP16 ((half)1)
#define ASCRT_INF_FP16 ((half)INFINITY)
#define ASCRT_NAN_FP16 ((half)NAN)
#define ASCRT_MIN_DENORM_FP16 ((half)0x1p-24f)
#define ASCRT_MAX_NORMAL_FP16 ((half)65504)
#define ASCRT_ZERO_BF16 ((bfloat16_t)0)
#define ASCRT_NEG_ZERO_BF16 (-(bfloat16_t)0)
#define ASCRT_ONE_BF16 ((bfloat16_t)1)
#define ASCRT_INF_BF16 ((bfloat16_t)INFINITY)
#define ASCRT_NAN_BF16 ((bfloat16_t)NAN)
#define ASCRT_MIN_DENORM_BF16 ((bfloat16_t)0x1p-133f)
#define ASCRT_MAX_NORMAL_BF16 ((bfloat16_t)0x1.fep127f)
