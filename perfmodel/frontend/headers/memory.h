// Tensors, queues, copies, flags and the core's registers.
// Counts and strides are int64_t here, so that a value too large for its hardware field is reported, not cut.

enum pipe_t = "ac.PipeID";
constexpr pipe_t PIPE_S = pipe_t::PIPE_S, PIPE_V = pipe_t::PIPE_V, PIPE_ALL = pipe_t::PIPE_ALL;
constexpr pipe_t PIPE_MTE2 = pipe_t::PIPE_MTE2, PIPE_MTE3 = pipe_t::PIPE_MTE3;
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
void pipe_barrier(pipe_t pipe);
void set_flag|wait_flag(pipe_t source, pipe_t target, int64_t id)
    = "ac.@(ac.HardEvent(({source}.value, {target}.value)), {id})";
int64_t get_block_idx|get_block_num() const;

namespace AscendC {
enum class TPosition = "ac.TPosition";
enum class HardEvent = "ac.HardEvent";
enum class CacheMode = "ac.CacheMode";
enum class PaddingMode = "ac.PaddingMode";
enum class DataCopyMVType = "ac.DataCopyMVType";
enum class CacheLine = "ac.CacheLine";
enum class DcciDst = "ac.DcciDst";
enum class MemDsbT = "ac.MemDsbT";
enum class Hardware { GM, UB };
enum class CacheRwMode { READ = 1, WRITE, RW };
using QuePosition = TPosition;
using TEventID = int8_t;
using MutexID = uint8_t;

constexpr int32_t AIC = 1, AIV = 2, g_coreType = AIV;
constexpr uint16_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, VECTOR_REG_WIDTH = 256, DEFAULT_BLOCK_SIZE = 256;
constexpr uint8_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
constexpr uint8_t ONE_BYTE_BIT_SIZE = 8, ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_REPEAT = 64, B16_DATA_NUM_PER_REPEAT = 128;
constexpr uint32_t TOTAL_UB_SIZE = 248 * 1024, TOTAL_VEC_LOCAL_SIZE = TOTAL_UB_SIZE;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;
constexpr uint64_t MASK_PLACEHOLDER = 0;

struct AnyLocal = "" {};
template <typename T> struct LocalTensor = "c.NO_TENSOR" : AnyLocal {
    using PrimType = T;
    LocalTensor(TPosition position, int64_t address, int64_t size) = "ac.LocalTensor({T}, {*})";
    LocalTensor operator[](int64_t offset) const = "{self}[{offset}:]";
    T& operator()(int64_t index) const = "c.Element({self} + {index})";
    T GetValue(int64_t index);
    template <typename U = T> void SetValue(int64_t index, T value);
    __address __ubuf__ T* GetPhyAddr(int64_t offset = 0) const;
    uint32_t GetSize() const;
    void SetSize(int64_t size) = "c.store({&self}, c.resized({self}, {size}))";
    uint32_t GetLength() const = "({self}.get_size() * {sizeof(T)})";
    template <typename U> LocalTensor<U> ReinterpretCast() const = "{self}.@({U})";
};

struct AnyGlobal = "" {};
template <typename T> struct GlobalTensor = "ac.GlobalTensor()" : AnyGlobal {
    using PrimType = T;
    void SetGlobalBuffer(const __gm__ T* buffer, int64_t size = 0);
    GlobalTensor operator[](int64_t offset) const = "{self}[{offset}:]";
    T& operator()(int64_t index) const = "c.Element({self}.get_phy_addr({index}))";
    T GetValue(int64_t index);
    void SetValue(int64_t index, T value);
    __gm__ T* GetPhyAddr(int64_t offset = 0) const;
    uint64_t GetSize() const;
    template <typename U> GlobalTensor<U> ReinterpretCast() const = "{self}.@({U})";
    template <CacheRwMode use = CacheRwMode::RW> void SetL2CacheHint(CacheMode mode);
};

struct AnyQueue = "" {
    template <typename T> LocalTensor<T> AllocTensor|DeQue() = "{self}.@({T})";
    template <typename T> void AllocTensor|DeQue(LocalTensor<T>& tensor) = "c.store({tensor}, {self}.@({T}))";
    template <typename T = void> bool EnQue(AnyLocal tensor);
    template <TPosition source, TPosition target, typename T = void> bool EnQue(AnyLocal tensor)
    = "{self}.@({tensor}, {source}, {target})";
    template <TPosition source, TPosition target, typename T> LocalTensor<T> DeQue()
    = "{self}.@({T}, {source}, {target})";
    template <typename T = void> void FreeTensor(AnyLocal tensor);
    bool HasTensorInQue|VacantInQue|HasIdleBuffer();
    int32_t GetTensorCountInQue();
    void FreeAllEvent();
};
template <TPosition source, TPosition target, int32_t depth, auto mask = 0>
struct TQueBind = "ac.TQueBind({source}, {target}, {depth})" : AnyQueue {};
template <TPosition position, int32_t depth, auto mask = 0> struct TQue = "ac.TQue({position}, {depth})" : AnyQueue {};

struct AnyBuffer = "" {
    template <typename T> LocalTensor<T> Get(int64_t length = 0) const = "{self}.get({T}, {*})";
    template <typename T> LocalTensor<T> AllocTensor() const = "{self}.get({T})";
    template <typename T> LocalTensor<T> GetWithOffset(int64_t size, int64_t offset) const = "{self}.@({*}, {T})";
    template <typename T = void> void FreeTensor(AnyLocal tensor) = "None";
};
template <TPosition position = TPosition::VECCALC> struct TBuf = "ac.TBuf({position})" : AnyBuffer {};

struct AnyPool = "" {
    template <typename T = void> bool InitBuffer(AnyQueue& queue, int64_t slots, int64_t bytes);
    template <typename T = void> bool InitBuffer(AnyBuffer& buffer, int64_t bytes);
    bool InitBufPool(AnyPool& pool, int64_t bytes);
    bool InitBufPool(AnyPool& pool, int64_t bytes, AnyPool& shared);
    void Reset();
};
template <TPosition position, uint32_t ids = 4> struct TBufPool = "ac.TBufPool({position}, {ids})" : AnyPool {};
struct TPipe = "ac.TPipe()" : AnyPool {
    void Destroy();
    TEventID FetchEventID(HardEvent event);
    template <HardEvent event> TEventID FetchEventID|AllocEventID() = "{self}.@({event})";
    template <HardEvent event> void ReleaseEventID(TEventID id) = "{self}.@({event}, {id})";
};

template <Hardware memory = Hardware::UB> struct LocalMemAllocator = "ac.LocalMemAllocator()" {
    template <typename T, uint32_t size> LocalTensor<T> Alloc() = "{self}.alloc({T}, {size})";
    template <typename T> LocalTensor<T> Alloc(int64_t size) = "{self}.alloc({T}, {size})";
    template <TPosition position, typename T, uint32_t size> LocalTensor<T> Alloc()
    = "{self}.alloc({T}, {size}, {position})";
    template <TPosition position, typename T> LocalTensor<T> Alloc(int64_t size)
    = "{self}.alloc({T}, {size}, {position})";
    uint32_t GetCurAddr() const;
};

struct DataCopyParams = "ac.DataCopyParams({*})" { int64_t blockCount, blockLen, srcStride, dstStride; };
struct DataCopyExtParams = "ac.DataCopyExtParams({*})" { int64_t blockCount, blockLen, srcStride, dstStride, rsv; };
struct DataCopyPadParams
    = "ac.DataCopyPadParams({*})" { bool isPad; int64_t leftPadding, rightPadding; uint64_t paddingValue; };
template <typename T = __Number> struct DataCopyPadExtParams = "ac.DataCopyPadExtParams({T}, {*})" {
    bool isPad; int64_t leftPadding, rightPadding; T paddingValue;
};
struct LoopModeParams = "ac.LoopModeParams({*})" {
    int64_t loop1Size, loop2Size, loop1SrcStride, loop1DstStride, loop2SrcStride, loop2DstStride;
};

template <typename T = void> void DataCopy(AnyLocal dst, const AnyGlobal& src, int64_t count);
template <typename T = void> void DataCopy(const AnyGlobal& dst, AnyLocal src, int64_t count);
template <typename T = void> void DataCopy(AnyLocal dst, AnyLocal src, int64_t count);
template <typename T = void> void DataCopy(AnyLocal dst, const AnyGlobal& src, const DataCopyParams& params);
template <typename T = void> void DataCopy(const AnyGlobal& dst, AnyLocal src, const DataCopyParams& params);
template <typename T = void> void DataCopy(AnyLocal dst, AnyLocal src, const DataCopyParams& params);
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(LocalTensor<T> dst, const AnyGlobal& src, const DataCopyExtParams& params,
    const DataCopyPadExtParams<T>& pad)
    = "ac.@({*}, mode={mode})";
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(LocalTensor<T> dst, const AnyGlobal& src, const DataCopyExtParams& params,
    const DataCopyPadExtParams<>& pad)
    = "ac.@({*}, mode={mode})";
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(LocalTensor<T> dst, const AnyGlobal& src, const DataCopyParams& params, const DataCopyPadParams& pad)
    = "ac.@({*}, mode={mode})";
template <typename T = void, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const AnyGlobal& dst, AnyLocal src, const DataCopyExtParams& params) = "ac.@({*}, mode={mode})";
template <typename T = void, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const AnyGlobal& dst, AnyLocal src, const DataCopyParams& params) = "ac.@({*}, mode={mode})";
template <typename T, TPosition position = TPosition::VECIN> void SetPadValue(T value) = "ac.@({value}, dtype={T})";
void SetLoopModePara(const LoopModeParams& params, DataCopyMVType direction);
void ResetLoopModePara(DataCopyMVType direction);
template <typename T, TPosition position> bool PopStackBuffer(LocalTensor<T>& tensor)
    = "bool(c.store({tensor}, ac.@({T})))";
template <typename T> void Fill|InitGlobalMemory(const GlobalTensor<T>& dst, int64_t size, __Number value);
template <typename T> void InitOutput(const GlobalTensor<T>& dst, int64_t size, __Number value = 0);
template <typename T, CacheLine line, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const AnyGlobal& tensor);
template <MemDsbT memory> void DataSyncBarrier() = "ac.@({memory})";

template <HardEvent event> void SetFlag|WaitFlag(int64_t id) = "ac.@({event}, {id})";
template <pipe_t pipe> void PipeBarrier() = "ac.@({pipe})";
template <bool vectorCoresOnly = true> void SyncAll();
template <bool vectorCoresOnly = true> void SyncAll(const AnyGlobal& gm, AnyLocal ub, int32_t cores = 0);
MutexID AllocMutexID();
void ReleaseMutexID(MutexID id);
struct Mutex { template <pipe_t pipe> static void Lock|Unlock(MutexID id) = "ac.Mutex.@({id}, {pipe})"; };

int64_t GetBlockIdx|GetBlockNum() const;
constexpr int64_t GetSubBlockIdx() = "0";
constexpr int64_t GetTaskRation|GetTaskRatio|GetSubBlockNum() = "1";
constexpr uint32_t GetVecLen|GetDataBlockSizeInBytes();
uint32_t GetUBSizeInBytes|GetRuntimeUBSize() const;
__gm__ uint8_t* GetUserWorkspace(__gm__ uint8_t* workspace) const;
void SetSysWorkspace|SetSysWorkspaceForce(__gm__ uint8_t* workspace) = "None";
template <int8_t first, int8_t last> int64_t GetCtrlSpr() = "ac.@({first}, {last})";
template <int8_t first, int8_t last> void SetCtrlSpr(int64_t value) = "ac.@({first}, {last}, {value})";
template <int8_t first, int8_t last> void ResetCtrlSpr() = "ac.@({first}, {last})";
template <typename... Any> void DumpTensor|DumpAccChkPoint(Any... what) = "None";
void Trap() = "c.require(False, 'Trap is reached')";
template <pipe_t source, pipe_t target> struct TQueSync = "None" {
    void SetFlag|WaitFlag(int64_t id) = "ac.@(ac.HardEvent(({source}.value, {target}.value)), {id})";
};
void ICachePreLoad(int64_t lines) = "None";
void InitSocState|SetAtomicNone|DisableDmaAtomic();
template <typename T> void SetAtomicAdd|SetAtomicMax|SetAtomicMin() = "ac.@({T})";
}

AscendC::TPipe* GetTPipePtr() const = "ac.get_tpipe_ptr()";
using AscendC::g_coreType;
namespace AscendC { using ::GetTPipePtr; }
