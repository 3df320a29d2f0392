// What the compiler predefines when it builds for a vector core of the 950, and the toolkit's macros.
#define __cplusplus 201703L
#define __CCE__ 1
#define __CCE_AICORE__ 310
#define __NPU_ARCH__ 3510
#define __DAV_C310__ 1
#define __DAV_C310_VEC__ 1
#define __DAV_VEC__ 1

#define __vector__
#define __aiv__
#define __host__
#define __host_aicore__
#define __mix__(...)
#define __schedmode__(...)
#define __launch_bounds__(...)
#define __kfc_workspace__
#define __simd_callee__
#define __simt_callee__
#define __no_simd_vf_fusion__
#define __inline__ inline
#define __forceinline__ inline
#define __noinline__
#define __restrict
#define __restrict__
#define __attribute__(...) __attribute<|__VA_ARGS__|>
#define _Pragma(...)
#define alignas(...) __attribute<|aligned(__VA_ARGS__)|>
#define __local_mem__ __ubuf__
#define GM_ADDR __gm__ uint8_t*
#define __builtin_expect(value, expected) (value)
#define likely(value) (value)
#define unlikely(value) (value)

#define ASCEND_IS_AIV (true)
#define ASCEND_IS_AIC (false)
#define ASCEND_IS_NOT_AIV (false)
#define ASCEND_IS_NOT_AIC (true)
#define KERNEL_TASK_TYPE_DEFAULT(...)
#define KERNEL_TASK_TYPE(...)
#define ENABLE_PRINTF()
#define PRELOAD(lines)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASSERT(...)
#define assert(...) __require(__VA_ARGS__)
#define ascendc_assert(...) __require(__VA_ARGS__)

#define TILING_KEY_IS(key) (__tiling_key_is(key))
#define TILING_KEY_LIST(...)
#define REGISTER_TILING_DEFAULT(type) __default_tiling(type)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA_WITH_STRUCT(type, name, pointer) __named_tiling(type); type name = *(__gm__ type*)(pointer)
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, pointer) __named_tiling(type); const type* name = (__gm__ type*)(pointer)
#define GET_TILING_DATA_MEMBER(type, member, name, pointer) __named_tiling(type); auto name = ((__gm__ type*)(pointer))->member
#define GET_TILING_DATA(name, pointer) __tiling_struct; __Tiling name = *(__gm__ __Tiling*)(pointer)
#define BEGIN_TILING_DATA_DEF(name) struct name {
#define TILING_DATA_FIELD_DEF(type, name) type name;
#define TILING_DATA_FIELD_DEF_ARR(type, length, name) type name[length];
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(op, type)
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_BF16 27
#define DT_INT4 29
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37

#define NULL nullptr
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-9223372036854775807L - 1)
#define UINT64_MAX 18446744073709551615UL
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define SIZE_MAX UINT64_MAX
