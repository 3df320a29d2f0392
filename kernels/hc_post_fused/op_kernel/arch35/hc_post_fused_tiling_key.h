// The kernel is compiled once for each number of residual streams, since their weights stay in registers.
#ifndef HC_POST_FUSED_TILING_KEY_H
#define HC_POST_FUSED_TILING_KEY_H

#include "ascendc/host_api/tiling/template_argument.h"

ASCENDC_TPL_ARGS_DECL(HcPostFused, ASCENDC_TPL_UINT_DECL(HC, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4, 5, 6, 7, 8));

ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(HC, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4, 5, 6, 7, 8)));

#endif
