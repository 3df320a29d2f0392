// What operator libraries take from `op_kernel/math_util.h` and `platform_util.h`, for when no checkout has them.
#pragma once

namespace Ops::Base {
template <typename T> constexpr T CeilDiv(T value, T unit) { return ((uint64_t)value + unit - 1) / (uint64_t)unit; }
template <typename T> constexpr T FloorDiv(T value, T unit) { return value / unit; }
template <typename T> constexpr T CeilAlign(T value, T unit) { return CeilDiv(value, unit) * unit; }
template <typename T> constexpr T FloorAlign(T value, T unit) { return value / unit * unit; }
constexpr uint32_t GetUbBlockSize() { return AscendC::ONE_BLK_SIZE; }
constexpr uint32_t GetVRegSize() { return AscendC::VECTOR_REG_WIDTH; }
}
