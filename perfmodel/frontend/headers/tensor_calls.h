// Vector calls on tensors: by count (Level 2), and by mask and repeats (Level 0).

namespace AscendC {
enum class RoundMode = "ac.RoundMode";
enum class CMPMODE = "ac.CMPMODE";
enum class SELMODE = "ac.SelMode";
enum class MaskMode = "ac.MaskMode";
enum class ReduceOrder = "ac.ReduceOrder";
enum class ReduceType = "ac.ReduceType";

struct BinaryRepeatParams = "ac.BinaryRepeatParams({*})" {
    int64_t dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride;
};
struct UnaryRepeatParams
    = "ac.UnaryRepeatParams({*})" { int64_t dstBlkStride, srcBlkStride, dstRepStride, srcRepStride; };
struct BrcbRepeatParams = "ac.BrcbRepeatParams({*})" { int64_t dstBlkStride, dstRepStride; };
struct CopyRepeatParams = "ac.CopyRepeatParams({*})" { int64_t dstStride, srcStride, dstRepeatSize, srcRepeatSize; };
struct GatherMaskParams
    = "ac.GatherMaskParams({*})" { int64_t src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride; };

void SetMaskCount|SetMaskNorm|ResetMask();
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int64_t length) = "ac.@({*}, dtype={T}, mode={mode})";
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) = "ac.@({*}, dtype={T}, mode={mode})";
struct AscendCUtils { template <typename T> static void SetMask(int64_t length)
    = "ac.set_vector_mask({*}, dtype={T})"; };
void SetDeqScale(__Number scale);

template <typename T = void, typename U = void>
void Add|Sub|Mul|Div|Max|Min|And|Or|MulAddDst|FusedMulAdd|FusedMulAddRelu|MulAddRelu|AddRelu|SubRelu|AddDeqRelu|AbsSub|
    ExpSub|Prelu(
    AnyLocal dst, AnyLocal src0, AnyLocal src1, int64_t count);
template <typename T = void, bool setMask = true>
void Add|Sub|Mul|Div|Max|Min|And|Or|MulAddDst|FusedMulAdd|FusedMulAddRelu|MulAddRelu|AddRelu|SubRelu|AddDeqRelu(
    AnyLocal dst, AnyLocal src0, AnyLocal src1, __Mask mask, int64_t repeats, const BinaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T, typename U, bool setMask = true>
void MulAddDst(AnyLocal dst, AnyLocal src0, AnyLocal src1, __Mask mask, int64_t repeats,
    const BinaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";

template <typename T = void>
void Exp|Ln|Abs|Reciprocal|Sqrt|Rsqrt|Not|Relu|Neg(AnyLocal dst, AnyLocal src, int64_t count);
template <typename T = void, bool setMask = true>
void Exp|Ln|Abs|Reciprocal|Sqrt|Rsqrt|Not|Relu(
    AnyLocal dst, AnyLocal src, __Mask mask, int64_t repeats, const UnaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";

template <typename T = void, bool setMask = true>
void Adds|Subs|Muls|Divs|Maxs|Mins|Ands|Ors|LeakyRelu|ShiftLeft|ShiftRight|Axpy(AnyLocal dst, AnyLocal src,
    __Number scalar, int64_t count);
template <typename T = void, bool setMask = true>
void ShiftRight(AnyLocal dst, AnyLocal src, __Number count, __Mask mask, int64_t repeats,
    const UnaryRepeatParams& params, bool rounds)
    = "ac.@({dst}, {src}, {count}, {mask}, {repeats}, {params}, is_set_mask={__unless<rounds>(setMask)})";
template <bool refused, std::enable_if_t<!refused, int> = 0> constexpr bool __unless(bool value) = "{value}";
template <typename T, typename U> void Axpy(AnyLocal dst, AnyLocal src, __Number scalar, int64_t count);
template <typename T = void, bool setMask = true>
void Adds|Subs|Muls|Divs|Maxs|Mins|Ands|Ors|LeakyRelu|ShiftLeft|ShiftRight|Axpy(
    AnyLocal dst, AnyLocal src, __Number scalar, __Mask mask, int64_t repeats, const UnaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T, typename U, bool setMask = true>
void Axpy(AnyLocal dst, AnyLocal src, __Number scalar, __Mask mask, int64_t repeats, const UnaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";

template <typename T = void, typename U = void> void Cast(AnyLocal dst, AnyLocal src, RoundMode mode, int64_t count);
template <typename T = void, typename U = void, bool setMask = true>
void Cast(AnyLocal dst, AnyLocal src, RoundMode mode, __Mask mask, int64_t repeats, const UnaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T, RoundMode mode> void Truncate(AnyLocal dst, AnyLocal src, int64_t count) = "ac.@({*}, {mode})";

template <typename T = void> void Duplicate|CreateVecIndex(AnyLocal dst, __Number scalar, int64_t count);
template <typename T = void, bool setMask = true>
void Duplicate(AnyLocal dst, __Number scalar, __Mask mask, int64_t repeats, int64_t blockStride, int64_t repeatStride)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T = void>
void CreateVecIndex(AnyLocal dst, __Number first, __Mask mask, int64_t repeats, int64_t blockStride,
    int64_t repeatStride);
template <typename T = void> void ArithProgression|Arange(AnyLocal dst, __Number first, __Number step, int64_t count);
template <typename T = void> void Brcb(AnyLocal dst, AnyLocal src, int64_t repeats, const BrcbRepeatParams& params);
template <typename T = void, bool setMask = true> void Copy(AnyLocal dst, AnyLocal src, int64_t count);
template <typename T = void, bool setMask = true>
void Copy(AnyLocal dst, AnyLocal src, __Mask mask, int64_t repeats, const CopyRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";

template <typename T = void, typename U = void>
void Compare(AnyLocal dst, AnyLocal src0, AnyLocal src1, CMPMODE mode, int64_t count);
template <typename T = void, typename U = void, bool setMask = true>
void Compare(AnyLocal dst, AnyLocal src0, AnyLocal src1, CMPMODE mode, __Mask mask, int64_t repeats,
    const BinaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T = void, typename U = void>
void Compares|CompareScalar(AnyLocal dst, AnyLocal src, __Number scalar, CMPMODE mode, int64_t count);
template <typename T = void, typename U = void, bool setMask = true>
void Compares|CompareScalar(AnyLocal dst, AnyLocal src, __Number scalar, CMPMODE mode, __Mask mask, int64_t repeats,
    const UnaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T = void, typename U = void, typename Second>
void Select(AnyLocal dst, AnyLocal bits, AnyLocal src0, Second src1, SELMODE mode, int64_t count);
template <typename T = void, typename U = void, bool setMask = true, typename Second>
void Select(AnyLocal dst, AnyLocal bits, AnyLocal src0, Second src1, SELMODE mode, __Mask mask, int64_t repeats,
    const BinaryRepeatParams& params)
    = "ac.@({*}, is_set_mask={setMask})";

template <typename T = void>
void Interleave|DeInterleave(AnyLocal dst0, AnyLocal dst1, AnyLocal src0, AnyLocal src1, int64_t count);
template <typename T = void>
void DeInterleave(AnyLocal dst0, AnyLocal dst1, AnyLocal src, int64_t count)
    = "ac.@({dst0}, {dst1}, {src}, count={count})";
template <typename T = void>
void Gather|Scatter(AnyLocal dst, AnyLocal src, AnyLocal offsets, int64_t base, int64_t count);
template <typename T = void>
void Gather|Scatter(AnyLocal dst, AnyLocal src, AnyLocal offsets, int64_t base, __Mask mask, int64_t repeats,
    int64_t stride);
template <typename T = void, typename U = void, typename Pattern>
void GatherMask(AnyLocal dst, AnyLocal src, Pattern pattern, bool counts, int64_t mask,
    const GatherMaskParams& params, uint64_t& kept)
    = "c.store({kept}, ac.@({dst}, {src}, {pattern}, {counts}, {mask}, {params}))";

template <typename T = void> void Sort32|Extract(AnyLocal dst, AnyLocal second, AnyLocal third, int64_t repeats);
template <typename T, bool whole> void Sort(AnyLocal dst, AnyLocal scores, AnyLocal indices, AnyLocal work,
    int64_t repeats) = "ac.@({*}, {whole})";
template <typename T> void Concat(LocalTensor<T>& dst, LocalTensor<T> src, AnyLocal work, int64_t repeats)
    = "c.store({dst}, {src})";
template <typename T> uint32_t GetSortOffset|GetSortLen(uint32_t records) { return records * 8 / sizeof(T); }

template <typename T = void, bool setMask = true>
void ReduceSum(AnyLocal dst, AnyLocal src, AnyLocal work, int64_t count);
template <typename T = void>
void ReduceSum(AnyLocal dst, AnyLocal src, AnyLocal work, __Mask mask, int64_t repeats, int64_t stride);
template <typename T = void>
void ReduceMax|ReduceMin(AnyLocal dst, AnyLocal src, AnyLocal work, int64_t count, bool index = false)
    = "ac.@({dst}, {src}, {work}, {count}, cal_index={index})";
template <typename T = void>
void ReduceMax|ReduceMin(AnyLocal dst, AnyLocal src, AnyLocal work, __Mask mask, int64_t repeats, int64_t stride,
    bool index = false);
template <typename T = void, bool setMask = true>
void WholeReduceSum|WholeReduceMax|WholeReduceMin(AnyLocal dst, AnyLocal src, __Mask mask, int64_t repeats,
    int64_t dstStride,
    int64_t blockStride, int64_t srcStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)
    = "ac.@({*}, is_set_mask={setMask})";
template <typename T = void, bool setMask = true>
void BlockReduceSum|BlockReduceMax|BlockReduceMin|PairReduceSum(AnyLocal dst, AnyLocal src, int64_t repeats,
    __Mask mask,
    int64_t dstStride, int64_t blockStride, int64_t srcStride) = "ac.@({*}, is_set_mask={setMask})";
template <ReduceType kind, typename T = void, typename U = void, bool setMask = true>
void ReduceRepeat|ReduceDataBlock|ReducePairElem(AnyLocal dst, AnyLocal src, __Mask mask, int64_t repeats,
    int64_t dstStride,
    int64_t blockStride, int64_t srcStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)
    = "ac.@({*}, reduce_type={kind}, is_set_mask={setMask})";
}
