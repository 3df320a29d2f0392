// Register-level calls, under both their spellings: Reg and MicroAPI.

namespace AscendC {
enum class DivAlgo = "ac.DivAlgo";
enum class SqrtAlgo = "ac.SqrtAlgo";
enum class ExpAlgo = "ac.ExpAlgo";
using LnAlgo = ExpAlgo;
using LogAlgo = ExpAlgo;
enum class SpecialPurposeReg = "reg.SpecialPurposeReg";

namespace Reg {
using AscendC::RoundMode; using AscendC::CMPMODE; using AscendC::SpecialPurposeReg;
enum class LoadDist = "reg.LoadDist";
enum class StoreDist = "reg.StoreDist";
enum class MaskDist = "reg.MaskDist";
enum class MaskPattern = "reg.MaskPattern";
enum class MaskMergeMode = "reg.MaskMergeMode";
enum class RegLayout = "reg.RegLayout";
enum class SatMode = "reg.SatMode";
enum class HighLowPart = "reg.HighLowPart";
enum class IndexOrder = "reg.IndexOrder";
using AscendC::ReduceType;
enum class PairReduce = "reg.PairReduce";
enum class MemType = "reg.MemType";
enum class GatherMaskMode = "reg.GatherMaskMode";
enum class HistogramsBinType = "reg.HistogramsBinType";
enum class HistogramsType = "reg.HistogramsType";
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY = 1 };
enum RegTrait { RegTraitNumOne = 1, RegTraitNumTwo };

struct CastTrait
    = "reg.CastTrait({*})" { RegLayout layoutMode; SatMode satMode; MaskMergeMode mrgMode; RoundMode roundMode; };
struct DivSpecificMode { MaskMergeMode mrgMode = MaskMergeMode::ZEROING; bool precisionMode = false;
    DivAlgo algo = DivAlgo::INTRINSIC; };
struct SqrtSpecificMode { MaskMergeMode mrgMode = MaskMergeMode::ZEROING; bool precisionMode = false;
    SqrtAlgo algo = SqrtAlgo::INTRINSIC; };
struct ExpSpecificMode { MaskMergeMode mrgMode = MaskMergeMode::ZEROING; ExpAlgo algo = ExpAlgo::INTRINSIC; };
using LnSpecificMode = ExpSpecificMode;
using LogSpecificMode = ExpSpecificMode;

struct AnyReg = "" {};
template <typename T, RegTrait trait = RegTraitNumOne>
struct RegTensor = "reg.RegTensor({T})" : AnyReg { using ActualT = T; };
template <typename T> struct RegTensor<T, RegTraitNumTwo> = "reg.RegTensor({T}, reg.RegTraitNumTwo)" : AnyReg {
    using ActualT = T;
    RegTensor<uint32_t> reg[2];
};
struct MaskReg = "reg.MaskReg()" {};
struct UnalignReg = "reg.UnalignReg()" {};
struct AddrReg = "reg.AddrReg()" {};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;
using __Out = AnyReg&;
using __In = const AnyReg&;
using __Mask = const MaskReg&;
using __Ub = const __ubuf__ void*;

template <typename T, MaskPattern pattern = MaskPattern::ALL> MaskReg CreateMask() = "reg.@({T}, pattern={pattern})";
template <typename T, MaskPattern pattern, RegTrait trait>
MaskReg CreateMask() = "reg.@({T}, {pattern}, (reg.RegTraitNumOne, reg.RegTraitNumTwo)[{trait - 1}])";
template <typename T> MaskReg UpdateMask(uint32_t& remaining) = "reg.@({T}, {remaining})";
template <typename T, RegTrait trait>
MaskReg UpdateMask(uint32_t& remaining)
    = "reg.@({T}, {remaining}, (reg.RegTraitNumOne, reg.RegTraitNumTwo)[{trait - 1}])";
template <typename T> MaskReg MoveMask() = "reg.@({T})";
template <typename T, typename... Numbers> AddrReg CreateAddrReg(Numbers... indices_and_strides) = "reg.@({T}, {*})";
template <typename T, int16_t offset> void MaskGenWithRegTensor(MaskReg& dst, __In src) = "reg.@({*}, {offset})";
void Not|MaskNot(MaskReg& dst, __Mask src, __Mask mask) = "reg.mask_not({*})";
void And|Or|Xor|Select(MaskReg& dst, __Mask src0, __Mask src1, __Mask mask) = "reg.mask_@({*})";
void MaskAnd|MaskOr|MaskXor|MaskSel(MaskReg& dst, __Mask src0, __Mask src1, __Mask mask);
void Move|MaskMov(MaskReg& dst, __Mask src) = "reg.mask_move({*})";
void Move|MaskMov(MaskReg& dst, __Mask src, __Mask mask) = "reg.mask_move({*})";
template <typename T>
void Interleave|MaskInterleave(MaskReg& dst0, MaskReg& dst1, __Mask src0, __Mask src1)
    = "reg.mask_interleave({*}, {T})";
template <typename T>
void DeInterleave|MaskDeInterleave(MaskReg& dst0, MaskReg& dst1, __Mask src0, __Mask src1)
    = "reg.mask_deinterleave({*}, {T})";
template <HighLowPart part = HighLowPart::LOWEST>
void Pack|MaskPack(MaskReg& dst, __Mask src) = "reg.mask_pack({*}, part={part})";
template <HighLowPart part = HighLowPart::LOWEST>
void UnPack|MaskUnPack(MaskReg& dst, __Mask src) = "reg.mask_unpack({*}, part={part})";

template <typename T = void, LoadDist dist = LoadDist::DIST_NORM>
void LoadAlign|DataCopy(__Out dst, __Ub src) = "reg.load_align({*}, dist={dist})";
template <typename T, LoadDist dist>
void LoadAlign|DataCopy(__Out dst0, __Out dst1, __Ub src) = "reg.load_align({*}, dist={dist})";
template <typename T = void, LoadDist dist = LoadDist::DIST_NORM>
void LoadAlign|DataCopy(__Out dst, __Ub src, AddrReg offset)
    = "reg.load_align({dst}, {src}, dist={dist}, offset={offset})";
template <typename T, LoadDist dist>
void LoadAlign|DataCopy(__Out dst0, __Out dst1, __Ub src, AddrReg offset)
    = "reg.load_align({dst0}, {dst1}, {src}, dist={dist}, offset={offset})";
template <typename T, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename P>
void LoadAlign|DataCopy(__Out dst, __ubuf__ P*& src, int32_t step)
    = "reg.load_align({dst}, {src}, dist={dist}, step={__updating<post>(step)})";
template <typename T, PostLiteral post, LoadDist dist, typename P>
void LoadAlign|DataCopy(__Out dst0, __Out dst1, __ubuf__ P*& src, int32_t step)
    = "reg.load_align({dst0}, {dst1}, {src}, dist={dist}, step={__updating<post>(step)})";
template <typename T = void, StoreDist dist = StoreDist::DIST_NORM>
void StoreAlign|DataCopy(__Ub dst, __In src, __Mask mask) = "reg.store_align({*}, dist={dist})";
template <typename T, StoreDist dist>
void StoreAlign|DataCopy(__Ub dst, __In src0, __In src1, __Mask mask) = "reg.store_align({*}, dist={dist})";
template <typename T = void, StoreDist dist = StoreDist::DIST_NORM>
void StoreAlign|DataCopy(__Ub dst, __In src, AddrReg offset, __Mask mask)
    = "reg.store_align({dst}, {src}, {mask}, dist={dist}, offset={offset})";
template <typename T, StoreDist dist>
void StoreAlign|DataCopy(__Ub dst, __In src0, __In src1, AddrReg offset, __Mask mask)
    = "reg.store_align({dst}, {src0}, {src1}, {mask}, dist={dist}, offset={offset})";
template <typename T, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename P>
void StoreAlign|DataCopy(__ubuf__ P*& dst, __In src, int32_t step, __Mask mask)
    = "reg.store_align({dst}, {src}, {mask}, dist={dist}, step={__updating<post>(step)})";
template <PostLiteral post, std::enable_if_t<post == PostLiteral::POST_MODE_UPDATE, int> = 0>
constexpr int64_t __updating(int64_t step) = "{step}";

template <typename T, DataCopyMode mode>
void LoadAlign|DataCopy(__Out dst, __Ub src, int64_t stride, __Mask mask) = "reg.load_blocks({*})";
template <typename T, DataCopyMode mode>
void StoreAlign|DataCopy(__Ub dst, __In src, int64_t stride, __Mask mask) = "reg.store_blocks({*})";
template <typename T, DataCopyMode mode, PostLiteral post, typename P>
void LoadAlign|DataCopy(__Out dst, __ubuf__ P*& src, int64_t stride, int64_t step, __Mask mask)
    = "reg.load_blocks({dst}, {src} if {post == PostLiteral::POST_MODE_UPDATE} else {src}.value, {stride}, {mask}, {step})";
template <typename T, DataCopyMode mode, PostLiteral post, typename P>
void StoreAlign|DataCopy(__ubuf__ P*& dst, __In src, int64_t stride, int64_t step, __Mask mask)
    = "reg.store_blocks({dst} if {post == PostLiteral::POST_MODE_UPDATE} else {dst}.value, {src}, {stride}, {mask}, {step})";

template <typename T = void, MaskDist dist = MaskDist::DIST_NORM>
void LoadAlign|DataCopy(MaskReg& dst, __Ub src) = "reg.load_mask({*}, dist={dist})";
template <typename T = void, MaskDist dist = MaskDist::DIST_NORM>
void StoreAlign|DataCopy(__Ub dst, __Mask src) = "reg.store_mask({*}, dist={dist})";
template <typename T = void, MaskDist dist = MaskDist::DIST_NORM>
void LoadAlign|DataCopy(MaskReg& dst, __Ub src, AddrReg offset)
    = "reg.load_mask({dst}, {src}, dist={dist}, offset={offset})";
template <typename T = void, MaskDist dist = MaskDist::DIST_NORM>
void StoreAlign|DataCopy(__Ub dst, __Mask src, AddrReg offset)
    = "reg.store_mask({dst}, {src}, dist={dist}, offset={offset})";
template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM, typename P>
void LoadAlign|DataCopy(MaskReg& dst, __ubuf__ P*& src, int32_t step)
    = "reg.load_mask({dst}, {src}, dist={dist}, step={__updating<post>(step)})";
template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM, typename P>
void StoreAlign|DataCopy(__ubuf__ P*& dst, __Mask src, int32_t step)
    = "reg.store_mask({dst}, {src}, dist={dist}, step={__updating<post>(step)})";

template <typename T = void> void Load(__Out dst, __Ub src);
template <typename T = void> void Store(__Ub dst, __In src, int64_t count = 0);
template <typename T = void>
void LoadUnAlignPre|DataCopyUnAlignPre(UnalignReg& carry, __Ub src) = "reg.load_unalign_pre({*})";
template <typename T = void>
void LoadUnAlignPre|DataCopyUnAlignPre(UnalignReg& carry, __Ub src, AddrReg offset) = "reg.load_unalign_pre({*})";
template <typename T = void>
void LoadUnAlign|DataCopyUnAlign(__Out dst, UnalignReg& carry, __Ub src) = "reg.load_unalign({*})";
template <typename T = void, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename P>
void LoadUnAlign|DataCopyUnAlign(__Out dst, UnalignReg& carry, __ubuf__ P*& src, int64_t step)
    = "reg.load_unalign({dst}, {carry}, {src}, {__updating<post>(step)})";
template <typename T = void, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename P>
void StoreUnAlign|DataCopyUnAlign(__ubuf__ P*& dst, __In src, UnalignReg& carry, int64_t count)
    = "reg.store_unalign({dst}, {src}, {carry}, {__updating<post>(count)})";
template <typename T = void, PostLiteral post = PostLiteral::POST_MODE_UPDATE>
void StoreUnAlign|DataCopyUnAlign(__Ub dst, __In src, UnalignReg& carry) = "reg.store_unalign({*})";
template <typename T>
void StoreUnAlign|DataCopyUnAlign(__ubuf__ T*& dst, __Mask src, UnalignReg& carry) = "reg.store_unalign({*})";
template <typename T = void, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename P>
void StoreUnAlignPost|DataCopyUnAlignPost(__ubuf__ P*& dst, UnalignReg& carry, int32_t step)
    = "reg.store_unalign_post({*})";
template <typename T = void>
void StoreUnAlignPost|DataCopyUnAlignPost(__Ub dst, UnalignReg& carry) = "reg.store_unalign_post({*})";
template <typename... Types>
void Gather|DataCopyGather|GatherB|DataCopyGatherB(__Out dst, __Ub base, __In index, __Mask mask);
template <typename... Types> void Gather(__Out dst, __In src, __In index);
template <typename... Types> void Scatter|DataCopyScatter(__Ub base, __In src, __In index, __Mask mask);
template <MemType earlier, MemType later> void LocalMemBar() = "reg.@({earlier}, {later})";
template <SpecialPurposeReg which> void ClearSpr() = "reg.@({which})";

template <typename T = void, MaskMergeMode mode = MaskMergeMode::ZEROING>
void Add|Sub|Mul|Div|Max|Min|And|Or|Xor|Prelu|MulAddDst|MulDstAdd|FusedMulDstAdd|AbsSub|FusedAbsSub(__Out dst,
    __In src0, __In src1, __Mask mask)
    = "reg.@({*}, mode={mode})";
template <typename T = void, MaskMergeMode mode = MaskMergeMode::ZEROING>
void Mula(__Out dst, __In src0, __In src1, __Mask mask) = "reg.mul_add_dst({*}, mode={mode})";
template <typename T, const DivSpecificMode* mode>
void Div(__Out dst, __In src0, __In src1, __Mask mask) =
    "reg.div({*}, {mode->mrgMode}, algo={mode->algo}, precision_mode={mode->precisionMode})";
template <typename T = void, typename U = void, MaskMergeMode mode = MaskMergeMode::ZEROING>
void ShiftLeft|ShiftRight(__Out dst, __In src0, __In src1, __Mask mask) = "reg.@({*}, mode={mode})";
template <typename T = void, typename U = void, MaskMergeMode mode = MaskMergeMode::ZEROING>
void Adds|Muls|Maxs|Mins|ShiftLefts|ShiftRights|LeakyRelu|Axpy(__Out dst, __In src, __Number scalar, __Mask mask)
    = "reg.@({*}, mode={mode})";
template <typename T = void, MaskMergeMode mode = MaskMergeMode::ZEROING>
void Abs|Relu|Exp|Sqrt|Ln|Log|Neg|Not(__Out dst, __In src, __Mask mask) = "reg.@({*}, mode={mode})";
template <typename T, const ExpSpecificMode* mode>
void Exp|Ln|Log(__Out dst, __In src, __Mask mask) = "reg.@({*}, {mode->mrgMode}, algo={mode->algo})";
template <typename T, const SqrtSpecificMode* mode>
void Sqrt(__Out dst, __In src, __Mask mask)
    = "reg.@({*}, {mode->mrgMode}, algo={mode->algo}, precision_mode={mode->precisionMode})";
template <typename T = void> void Log2|Log10(__Out dst, __In src, __Mask mask);
template <typename T = void> void Mull(__Out low, __Out high, __In src0, __In src1, __Mask mask);
template <typename T = void>
void Add|Sub(MaskReg& carry, __Out dst, __In src0, __In src1, __Mask mask) = "reg.@_carry_out({*})";
template <typename T = void> void AddCarryOut|SubCarryOut(MaskReg& carry, __Out dst, __In src0, __In src1, __Mask mask);
template <typename T = void>
void AddC|SubC|AddCarryOuts|SubCarryOuts(MaskReg& carry, __Out dst, __In src0, __In src1, __Mask carried, __Mask mask);
template <typename T = void, typename U = void, RegLayout layout = RegLayout::ZERO,
    MaskMergeMode mode = MaskMergeMode::ZEROING>
void ExpSub|FusedExpSub(__Out dst, __In src0, __In src1, __Mask mask) = "reg.@({*}, layout={layout})";
template <typename T = void, typename U = void, typename S = void, RegLayout layout = RegLayout::ZERO>
void MulsCast|FusedMulsCast(__Out dst, __In src, __Number scalar, __Mask mask) = "reg.@({*}, layout={layout})";
template <typename T = void, typename U = void, const CastTrait& trait = CastTrait{}>
void Cast(__Out dst, __In src, __Mask mask) = "reg.cast({*}, trait={trait})";
template <typename T = void, RoundMode rounding = RoundMode::CAST_RINT, MaskMergeMode mode = MaskMergeMode::ZEROING>
void Truncate(__Out dst, __In src, __Mask mask) = "reg.@({*}, round_mode={rounding})";

template <typename T = void, CMPMODE mode = CMPMODE::EQ>
void Compare(MaskReg& dst, __In src0, __In src1, __Mask mask) = "reg.@({*}, {mode})";
template <typename T = void, CMPMODE mode = CMPMODE::EQ>
void Compares|CompareScalar(MaskReg& dst, __In src, __Number scalar, __Mask mask) = "reg.compares({*}, {mode})";
template <typename T = void> void Select(__Out dst, __In src0, __In src1, __Mask mask);
template <typename T = void, typename U = void> void Duplicate(__Out dst, __Number scalar);
template <typename T = void, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U = void>
void Duplicate(__Out dst, __Number scalar, __Mask mask) = "reg.@({*}, mode={mode})";
template <typename T = void, HighLowPart lane = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
    std::enable_if_t<lane == HighLowPart::LOWEST, int> = 0>
void Duplicate(__Out dst, __In src, __Mask mask) = "reg.@({*}, mode={mode}, pos={lane})";
template <typename T = void> void Move|Copy(__Out dst, __In src);
template <typename T = void, MaskMergeMode mode = MaskMergeMode::MERGING>
void Move|Copy(__Out dst, __In src, __Mask mask) = "reg.move({*}, mode={mode})";
template <typename T = void, IndexOrder order = IndexOrder::INCREASE_ORDER>
void Arange(__Out dst, __Number first) = "reg.@({*}, order={order})";
template <typename T = void> void Interleave|DeInterleave(__Out dst0, __Out dst1, __In src0, __In src1);
template <typename T = void, typename U = void, HighLowPart part = HighLowPart::LOWEST>
void Pack|UnPack(__Out dst, __In src) = "reg.@({*}, part={part})";
template <typename T = void, GatherMaskMode store = GatherMaskMode::NO_STORE_REG>
void Squeeze|GatherMask(__Out dst, __In src, __Mask mask) = "reg.squeeze({*}, store={store})";
template <typename T = void> void Unsqueeze|PrefixSum(__Out dst, __Mask mask);
template <typename T, typename U, HistogramsBinType bins, HistogramsType kind>
void Histograms(__Out dst, __In src, __Mask mask) = "reg.@({*}, {bins}, {kind})";

template <ReduceType kind = ReduceType::SUM, typename T = void, typename U = void>
void Reduce|ReduceDataBlock(__Out dst, __In src, __Mask mask) = "reg.@({*}, {kind})";
template <PairReduce kind = PairReduce::SUM, typename T = void> void PairReduceElem(__Out dst, __In src, __Mask mask);
template <typename T = void, typename U = void>
void ReduceSum|ReduceMax|ReduceMin|ReduceSumWithDataBlock|ReduceMaxWithDataBlock|ReduceMinWithDataBlock|
    PairReduceSum(__Out dst, __In src, __Mask mask);
}
namespace MicroAPI = Reg;
}

// Names from the toolkit's inner headers and from the compiler that operators use all the same.
namespace AscendC {
constexpr Reg::CastTrait __from_zero(Reg::SatMode saturation, RoundMode rounding) {
    return {Reg::RegLayout::ZERO, saturation, Reg::MaskMergeMode::ZEROING, rounding};
}
constexpr auto layoutZMrgZ = __from_zero(Reg::SatMode::UNKNOWN, RoundMode::UNKNOWN);
constexpr auto layoutZMrgZRndR = __from_zero(Reg::SatMode::UNKNOWN, RoundMode::CAST_RINT);
constexpr auto layoutZSatSMrgZRndR = __from_zero(Reg::SatMode::SAT, RoundMode::CAST_RINT);
}
enum __Post { POST_UPDATE };
enum __Barrier { VST_VLD };
AscendC::Reg::MaskReg plt_b16(uint32_t& remaining, __Post post) = "reg.update_mask(ac.uint16, {remaining})";
AscendC::Reg::MaskReg plt_b32(uint32_t& remaining, __Post post) = "reg.update_mask(ac.uint32, {remaining})";
void mem_bar(__Barrier order) = "reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)";
