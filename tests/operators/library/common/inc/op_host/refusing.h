#pragma once
#include "base/err_msg.h"

#define REFUSE_IF(condition, ...)                        \
    if (condition) {                                     \
        REPORT_INNER_ERR_MSG("E19999", __VA_ARGS__);     \
        return ge::GRAPH_FAILED;                         \
    }
