#pragma once
#include <cstdint>

namespace library {
int64_t CeilDiv(int64_t number, int64_t divisor);
}
