// The words that the vendor's compiler adds to C++, and the macros of the toolkit and of an operator's build.
#pragma once

// Applies a macro to each of up to 64 names.
#define PM_EACH(macro, ...) PM_EACH_OF_64(macro, __VA_ARGS__ PM_16_BLANKS PM_16_BLANKS PM_16_BLANKS PM_16_BLANKS)
#define PM_16_BLANKS , , , , , , , , , , , , , , , ,
#define PM_EACH_OF_64(macro, ...) \
    PM_EACH_OF_32(macro, __VA_ARGS__) PM_EACH_OF_32(macro, PM_PAST_16(PM_PAST_16(__VA_ARGS__)))
#define PM_EACH_OF_32(macro, ...) PM_EACH_OF_16(macro, __VA_ARGS__) PM_EACH_OF_16(macro, PM_PAST_16(__VA_ARGS__))
#define PM_EACH_OF_16(macro, ...) PM_EACH_OF_8(macro, __VA_ARGS__) PM_EACH_OF_8(macro, PM_PAST_8(__VA_ARGS__))
#define PM_EACH_OF_8(...) PM_APPLY_TO_8(__VA_ARGS__)
#define PM_APPLY_TO_8(macro, a, b, c, d, e, f, g, h, ...)                       \
    PM_APPLY(macro, a) PM_APPLY(macro, b) PM_APPLY(macro, c) PM_APPLY(macro, d) \
    PM_APPLY(macro, e) PM_APPLY(macro, f) PM_APPLY(macro, g) PM_APPLY(macro, h)
#define PM_APPLY(macro, ...) __VA_OPT__(macro(__VA_ARGS__))
#define PM_PAST_16(...) PM_PAST_8(PM_PAST_8(__VA_ARGS__))
#define PM_PAST_8(...) PM_WITHOUT_8(__VA_ARGS__)
#define PM_WITHOUT_8(a, b, c, d, e, f, g, h, ...) __VA_ARGS__

// Takes the brackets off a list that was given to a macro as one argument.
#define PM_SAME(...) __VA_ARGS__

#define __global__ PM_KERNEL
#define __simd_vf__ PM_VECTOR_FUNCTION
#define __VEC_SCOPE__ PM_VECTOR_SCOPE
#define __simd_callee__ __attribute__((annotate("pm.vector_callee")))
#define __simt_vf__ __attribute__((annotate("pm.thread_function")))
#define __PM_UB_ARRAY __attribute__((section("ub")))
#define __local_mem__ __ubuf__
#define __cbuf__ __attribute__((address_space(2)))
#define __ca__ __attribute__((address_space(3)))
#define __cb__ __attribute__((address_space(4)))
#define __cc__ __attribute__((address_space(5)))
#define __fbuf__ __attribute__((address_space(7)))
#define __ssbuf__ __attribute__((address_space(8)))
#define __aicore__
#define __simt_callee__
#define __vector__
#define __cube__
#define __aiv__
#define __host__
#define __host_aicore__
#define __mix__(...)
#define __schedmode__(...)
#define __kfc_workspace__
#define __no_simd_vf_fusion__
#define __disable_kernel_type_autoinfer__
#define __sync_alias__
#define __sync_noalias__
#define __check_sync_alias__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __forceinline__ inline
#define __BLOCK_LOCAL__
#define __WORKGROUP_LOCAL__
#define ASCENDC_HOST
#define ASCENDC_AICORE
#define ASCENDC_HOST_AICORE
#define GM_ADDR __gm__ uint8_t*
#define likely(value) (!!(value))
#define unlikely(value) (!!(value))
#define PRELOAD(lines)

#define ASC_DEVKIT_MAJOR 9
#define ASC_DEVKIT_MINOR 1
#define ASC_DEVKIT_VERSION_NUM 90100000
#define K_MAX_SHAPE_DIM 8
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
#define ASCEND_IS_AICORE constexpr(true)
#define IMPL_MODE_IS(mode) constexpr(false)
#define KERNEL_TASK_TYPE_DEFAULT(...)
#define KERNEL_TASK_TYPE(...)
#define ENABLE_PRINTF()
#define ENABLE_DETERMINISTIC()
#define TRACE_START(...)
#define TRACE_STOP(...)

// A build for the device drops these checks, and keeps the two in lower case.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define KERNEL_LOG(...)
#define DEBUG_CODE(...)
#define ascendc_assert(condition, ...)                                                     \
    ((condition) ? void() : (__VA_OPT__(::pm::print(__VA_ARGS__), )::pm::fail("assertion", \
        "assert failed: " #condition)))
#define assert ascendc_assert

// `-D TILING_KEY_VAR=2` replaces the first of these, which lets clang drop the branches of other keys.
#define TILING_KEY_VAR (__pm_tiling_key())
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) (::pm::is_among(TILING_KEY_VAR, __VA_ARGS__))
#define g_tilingKey TILING_KEY_VAR

// `PM_DEFAULT_TILING` is defined for each kernel. It names the struct, or else `__registered_tiling`.
#define REGISTER_TILING_DEFAULT(...) PM_REGISTER_TILING(__VA_ARGS__)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_TILINGDATA_SIZE(...)
#define REGISTER_NONE_TILING
#define __tiling_data_ptr__ const
#define GET_TILING_DATA(name, pointer) GET_TILING_DATA_WITH_STRUCT(PM_DEFAULT_TILING, name, pointer)
#define GET_TILING_DATA_WITH_STRUCT(type, name, pointer) \
    type name = *::pm::tiling_at<type>(::pm::copied(pointer, sizeof(type)));
#define GET_TILING_DATA_MEMBER(type, member, name, pointer) \
    type __whole_##name = *::pm::tiling_at<type>(::pm::copied(pointer, sizeof __whole_##name.member)); \
    auto& name = __whole_##name.member;
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, pointer) const type* name = ::pm::tiling_at<type>(pointer);
#define COPY_TILING_WITH_STRUCT(type, pointer, name) \
    const type __copy_##name = *(const type*)(pointer), *name = &__copy_##name;
#define COPY_TILING_WITH_ARRAY(type, length, pointer, name) \
    const type(*name)[length] = (const type(*)[length])(pointer);

// As the build generates them for the device: with C's layout, and a size that is a multiple of eight bytes.
#define BEGIN_TILING_DATA_DEF(name) struct alignas(8) name {
#define TILING_DATA_FIELD_DEF(type, name) type name;
#define TILING_DATA_FIELD_DEF_ARR(type, length, name) type name[length];
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) alignas(8) type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(...)

// The lists of a kernel's template arguments matter only to the host.
#define ASCENDC_TPL_KERNEL
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#define ASCENDC_TPL_ARGS_SEL(...)
#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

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
#define DT_STRING 13
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_QINT8 18
#define DT_QINT16 19
#define DT_QINT32 20
#define DT_QUINT8 21
#define DT_QUINT16 22
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_INT2 31
#define DT_UINT2 32
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT6_E3M2 38
#define DT_FLOAT6_E2M3 39
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define DT_MAX 42

#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_CHWN 14
#define FORMAT_HWCN 16
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_DHWCN 31
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#define FORMAT_NCL 47
