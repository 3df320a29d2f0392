#include "op_host/rounding.h"

namespace library {
int64_t CeilDiv(int64_t number, int64_t divisor)
{
    return (number + divisor - 1) / divisor;
}
}
