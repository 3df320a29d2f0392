// The registers of a vector function, the modes of its calls, and how it is started.
#pragma once

namespace AscendC {
namespace Reg {
using AscendC::ReduceType, AscendC::RoundMode, AscendC::CMPMODE, AscendC::SpecialPurposeReg, AscendC::GetSpr;

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class PairReduce { SUM };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MaskDist { DIST_NORM, DIST_US, DIST_PACK = DIST_US, DIST_DS };
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16,
    DIST_E2B_B32, DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8, DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8,
    DIST_SPLT2CHN_B16
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32,
    DIST_MRG4CHN_B8, DIST_MRG2CHN_B8, DIST_MRG2CHN_B16, DIST_NORM
};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
    PM_INLINE void __pass() const { pm::pass_as("reg.CastTrait", layoutMode, satMode, mrgMode, roundMode); }
};
constexpr CastTrait castTrait;

#define PM_MODE_WITH_ALGORITHM(Call, ...)                                                                    \
    struct Call##SpecificMode {                                                                              \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; __VA_ARGS__ Call##Algo algo = Call##Algo::INTRINSIC; \
    };
PM_EACH(PM_MODE_WITH_ALGORITHM, Exp, Ln, Log, Log2, Log10)
PM_MODE_WITH_ALGORITHM(Div, bool precisionMode = false;) PM_MODE_WITH_ALGORITHM(Sqrt, bool precisionMode = false;)

struct DefaultType {};
struct RegTrait {
    int REG_NUM = 1;
    PM_INLINE void __pass() const { pm::pass_as("(reg.RegTraitNumOne, reg.RegTraitNumTwo)[{0} - 1]", REG_NUM); }
};
constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

// One hardware register. Kernels cast references to it to and from RegTensor.
template <typename T> struct __Lanes : pm::VectorRegister {
    using ActualT = T;
    static constexpr int REG_NUM = 1;
    PM_INLINE void __pass() const { pm::pass_as("{0}.view({1})", (const pm::VectorRegister&)*this, pm::dtype<T>); }
};

template <typename T, const RegTrait& count = RegTraitNumOne> struct RegTensor {
    using ActualT = T;
    using RegType = __Lanes<std::conditional_t<count.REG_NUM == 2, typename pm::Unsigned<(sizeof(T) + 1) / 2>::type,
        T>>;
    static constexpr RegTrait trait = count;
    static constexpr int REG_NUM = count.REG_NUM;
    RegType reg[REG_NUM];
    PM_INLINE RegTensor() {}
    PM_INLINE operator RegType&() { return reg[0]; }
    PM_INLINE void __pass() const {
        using Plain = const pm::VectorRegister&;
        if constexpr (REG_NUM == 2) pm::pass_as("pair({0}, {1}, {2})", (Plain)reg[0], (Plain)reg[1], pm::dtype<T>);
        else pm::pass(reg[0]);
    }
};
template <typename R, const RegTrait& trait> constexpr bool CheckRegTrait() { return R::REG_NUM == trait.REG_NUM; }

using MaskReg = pm::MaskRegister;
using UnalignReg = pm::CarryRegister;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;
struct AddrReg {
    int64_t __bytes, __stride;
    PM_INLINE void __pass() const { pm::pass_as("reg.AddrReg", __bytes, __stride); }
};
}
namespace MicroAPI = Reg;

// The toolkit's inner headers define these, and operators use them all the same.
constexpr Reg::CastTrait __from_zero(Reg::SatMode saturation, RoundMode rounding) {
    return {Reg::RegLayout::ZERO, saturation, Reg::MaskMergeMode::ZEROING, rounding};
}
constexpr auto layoutZMrgZ = __from_zero(Reg::SatMode::UNKNOWN, RoundMode::UNKNOWN);
constexpr auto layoutZMrgZRndR = __from_zero(Reg::SatMode::UNKNOWN, RoundMode::CAST_RINT);
constexpr auto layoutZSatSMrgZRndR = __from_zero(Reg::SatMode::SAT, RoundMode::CAST_RINT);
}

namespace cce {
struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};
}
using cce::dim3;

// A first argument of type dim3 starts that many threads.
namespace pm {
template <auto function, typename... Arguments> PM_INLINE void run_threads(dim3 threads, Arguments... arguments);
}
template <auto function, typename First = void, typename... Rest>
constexpr bool __starts_threads = __is_same(std::decay_t<First>, dim3);
template <auto function, typename... Arguments> PM_INLINE void asc_vf_call(Arguments&&... arguments) {
    if constexpr (__starts_threads<function, Arguments...>) {
        pm::run_threads<function>(arguments...);
    } else {
        function(arguments...);
    }
}

namespace AscendC {
using ::asc_vf_call;
template <auto function, typename... Arguments>
PM_INLINE void VF_CALL(Arguments&&... arguments) { function(arguments...); }
}
