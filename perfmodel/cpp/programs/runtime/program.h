// Goes before each of a program's sources, after toolkit.h. It has what the vendor's compiler gives the host's side.
#pragma once

#include <cxxabi.h>

#include <climits>
#include <typeinfo>

#include "../../host/driver/driver.h"
#include "acl.h"
#include "numbers.h"
#include "short_vectors.h"

#define __NPU_HOST__ 1
#define GM_ADDR uint8_t*
#define __gm__
#define __vector__
#define __cube__
#define __aiv__
#define __kfc_workspace__
#define __mix__(...)
#define __schedmode__(...)
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define LAUNCH_BOUND(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ inline

// Programs open these namespaces at the top of the file, whether or not the host uses anything in them.
namespace AscendC {
namespace Reg {}
namespace MicroAPI = Reg;
namespace Simt {}
namespace Std { using namespace std; }
namespace Te {}
namespace tiling {}
}

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

namespace perfmodel_host {

std::string Demangled(const std::type_info& type);

template <class Value>
std::string Argument(const Value& value) {
    if constexpr (std::is_pointer_v<Value>) {
        const std::string element = Demangled(typeid(Value));
        return JsonObject({{"pointer", Json(reinterpret_cast<uintptr_t>(value))}, {"type", Json(element)}});
    } else if constexpr (std::is_null_pointer_v<Value>) {
        return "0";
    } else if constexpr (std::is_enum_v<Value>) {
        return Json(+static_cast<std::underlying_type_t<Value>>(value));
    } else if constexpr (std::is_integral_v<Value>) {
        return Json(+value);
    } else if constexpr (std::is_floating_point_v<Value> || std::is_same_v<Value, half> || std::is_same_v<Value, bfloat16_t>) {
        return Json(static_cast<double>(value));
    } else {
        return Json(std::string(reinterpret_cast<const char*>(&value), sizeof value));
    }
}

// A launch is rewritten as a call of the kernel, whose body is now `Prepare`, and then `Launch` with what stood between
// the angle brackets. `local_type` is declared inside the kernel, so its name has all the template arguments.
void PrepareJson(int source, const std::type_info& local_type, const std::vector<std::string>& arguments);
void LaunchJson(const char* file, int line, const std::vector<std::string>& configuration, aclrtStream stream);

template <class... Values>
void Prepare(int source, const std::type_info& local_type, const Values&... values) {
    PrepareJson(source, local_type, {Argument(values)...});
}

inline std::string Argument(const dim3& size) {
    return "[" + std::to_string(size.x) + "," + std::to_string(size.y) + "," + std::to_string(size.z) + "]";
}

template <class... Values>
void Launch(const char* file, int line, const Values&... values) {
    aclrtStream stream = nullptr;
    ([&](const auto& value) { if constexpr (std::is_same_v<Values, aclrtStream>) stream = value; }(values), ...);
    LaunchJson(file, line, {Argument(values)...}, stream);
}

}  // namespace perfmodel_host
