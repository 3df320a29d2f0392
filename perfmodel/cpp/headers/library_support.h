// What the vendor's own high-level library needs of the toolkit's inner headers, besides their types and constants.
#pragma once

#define __ASC_USE_RESERVED_UBUF__(...)

namespace AscendC {
// This checks a call's arguments in builds for the CPU only.
template <typename T, typename... Any> void CheckTensorPos(__Local<T>, const Any&...) {}

namespace TypeUtils {
// Whether they are all numbers, where a call takes either a tensor or a scalar.
template <typename... T> constexpr bool IsInnerDefaultType() { return (!pm::is_tensor<T> && ...); }
}
}
