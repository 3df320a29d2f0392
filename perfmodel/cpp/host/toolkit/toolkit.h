// Stands in for the vendor's toolkit. It is included ahead of every host source, so the toolkit's own header names
// can all be empty files.
#ifndef PERFMODEL_TOOLKIT_H
#define PERFMODEL_TOOLKIT_H

// Operators count on the toolkit to bring these in. <climits> and <cfloat> are left out, because some operators
// declare constants of their own under the names of those macros.
#include <algorithm>
#include <array>
#include <cassert>
#include <cinttypes>
#include <cmath>
#include <csignal>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

// LLVM's library brings those macros in by itself. As constants, they give way to an operator's own.
#if defined(_LIBCPP_VERSION) && defined(INT_MAX)
#undef INT_MAX
constexpr int INT_MAX = __INT_MAX__;
#endif
#if defined(_LIBCPP_VERSION) && defined(FLT_EPSILON)
#undef FLT_EPSILON
constexpr float FLT_EPSILON = __FLT_EPSILON__;
#endif

// Some C libraries make NULL a nullptr, which operators' templates cannot take as a number.
#undef NULL
#define NULL __null

// The toolkit leaks these names, and operators use them without `std::`.
using std::make_shared;
using std::map;
using std::pair;
using std::string;
using std::to_string;
using std::unique_ptr;
using std::vector;

// Operators open these namespaces whether or not they use anything in them.
namespace AscendC {}
namespace matmul_tiling {}

#define PERFMODEL_JOIN_TOKENS(left, right) left##right
#define PERFMODEL_JOIN(left, right) PERFMODEL_JOIN_TOKENS(left, right)
#define PERFMODEL_UNIQUE_NAME PERFMODEL_JOIN(perfmodel_registration_, __COUNTER__)

#include "toolkit/logging.h"
#include "toolkit/graph.h"
#include "toolkit/tensors.h"
#include "toolkit/platform.h"
#include "toolkit/contexts.h"
#include "toolkit/registration.h"
#include "toolkit/tiling_structs.h"
#include "toolkit/template_keys.h"

#endif
