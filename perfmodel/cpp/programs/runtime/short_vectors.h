// SIMT's short vectors and constants on the host, laid out as on the device. Being structs, they keep their names in
// the template arguments of a launch.
#pragma once

#include <cmath>

#include "../../headers/simt/constants.h"
#include "numbers.h"

#define PERFMODEL_PAIR(name, T) struct alignas(2 * sizeof(T)) name { T x, y; };
#define PERFMODEL_SHORT_VECTORS(name, T)                               \
    PERFMODEL_PAIR(name##2, T)                                         \
    struct alignas(4 * sizeof(T)) name##3 { T x, y, z; };              \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };           \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PERFMODEL_SHORT_VECTORS(char, signed char) PERFMODEL_SHORT_VECTORS(uchar, unsigned char)
PERFMODEL_SHORT_VECTORS(short, short) PERFMODEL_SHORT_VECTORS(ushort, unsigned short)
PERFMODEL_SHORT_VECTORS(int, int) PERFMODEL_SHORT_VECTORS(uint, unsigned)
PERFMODEL_SHORT_VECTORS(long, long) PERFMODEL_SHORT_VECTORS(ulong, unsigned long)
PERFMODEL_SHORT_VECTORS(longlong, long long) PERFMODEL_SHORT_VECTORS(ulonglong, unsigned long long)
PERFMODEL_SHORT_VECTORS(float, float)
PERFMODEL_PAIR(half2, half) PERFMODEL_PAIR(bfloat16x2_t, bfloat16_t)
constexpr int warpSize = 32;
