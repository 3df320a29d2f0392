// Ascend C as a vector core sees it. This goes before every kernel's file, and stands for all the toolkit's headers.
//
// A call that the kernel language has is forwarded to it, with every argument that bears on the result. Any other is
// only declared, so it compiles, and is listed as unsupported if a kernel reaches it. Counts and strides are wider
// than the toolkit's, so that a value too large for its hardware field is reported and not cut.
#pragma once

#include "primitives.h"

#include "macros.h"
#include "standard.h"
#include "numbers.h"
#include "constants.h"
#include "forwarding.h"
#include "shapes.h"
#include "tensors.h"
#include "queues.h"
#include "system.h"
#include "copies.h"
#include "repeat_params.h"
#include "tensor_calls.h"
#include "tensor_conversions.h"
#include "tensor_movement.h"
#include "tensor_reductions.h"
#include "sorting.h"
#include "layouts.h"
#include "special_registers.h"
#include "registers.h"
#include "register_calls.h"
#include "register_accesses.h"
#ifdef PM_VENDOR_LIBRARY
#include "library_support.h"
#else
#include "library_tilings.h"
#include "library.h"
#endif
#include "function_pointers.h"
#include "simt.h"
#include "register_intrinsics.h"
#include "intrinsics.h"
#include "group_barrier.h"
