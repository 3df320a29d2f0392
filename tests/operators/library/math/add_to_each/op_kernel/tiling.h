#pragma once
#include <cstdint>

struct AddToEachTiling {
    uint32_t sizes[8];
    int32_t amounts[8];
};
