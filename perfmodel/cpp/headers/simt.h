// What a thread of a SIMT function may use.
#pragma once

#include "simt/constants.h"
#include "simt/threads.h"
#include "simt/vectors.h"
#include "simt/memory.h"
#include "simt/integers.h"
#include "simt/conversions.h"
#include "simt/maths.h"
#include "simt/halves.h"
