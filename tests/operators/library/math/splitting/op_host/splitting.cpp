#include "splitting.h"
#include "op_host/rounding.h"

Shares ShareAmongCores(int64_t elements, int64_t cores)
{
    const int64_t perCore = library::CeilDiv(library::CeilDiv(elements, cores), 32) * 32;
    return {library::CeilDiv(elements, perCore), perCore};
}
