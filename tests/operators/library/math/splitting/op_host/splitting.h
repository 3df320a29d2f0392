#pragma once
#include <cstdint>

struct Shares {
    int64_t cores, perCore;
};

// Shares elements among cores in whole blocks of 32 elements.
Shares ShareAmongCores(int64_t elements, int64_t cores);
