// Who the core is, its control registers, and how pipes and cores wait for each other.
#pragma once

constexpr struct __BlockIndex { PM_INLINE operator int64_t() const { return __pm_block_index(); } } block_idx;
constexpr struct __BlockCount { PM_INLINE operator int64_t() const { return __pm_block_count(); } } block_num;
PM_INLINE int64_t get_block_idx() { return __pm_block_index(); }
PM_INLINE int64_t get_block_num() { return __pm_block_count(); }
constexpr int64_t get_subblockid() { return 0; }
constexpr int64_t get_subblockdim() { return 1; }
PM_INLINE void pipe_barrier(pipe_t pipe) { pm::call("ac.pipe_barrier", pipe); }
#define PM_FLAG_BETWEEN_PIPES(name)                                                          \
    PM_INLINE void name(pipe_t source, pipe_t target, int64_t id) {                          \
        pm::call("ac." #name "(adapters.event_between({0}, {1}), {2})", source, target, id); \
    }
PM_EACH(PM_FLAG_BETWEEN_PIPES, set_flag, wait_flag)
// The model needs no workspace for the toolkit's own use. Kernels only ask whether there is one, so one byte stands in.
inline const uint8_t __system_workspace = 0;
inline uint8_t* GetSysWorkSpacePtr() { return (uint8_t*)&__system_workspace; }
#define PM_DUMP(name) template <typename T = void, typename... Any> void name(const Any&...) {}
PM_EACH(PM_DUMP, asc_dump, asc_dump_ubuf, asc_dump_gm, asc_dump_reg)

namespace AscendC {
using ::GetSysWorkSpacePtr;

PM_INLINE int64_t GetBlockIdx() { return __pm_block_index(); }
PM_INLINE int64_t GetBlockNum() { return __pm_block_count(); }
constexpr int64_t GetSubBlockIdx() { return 0; }
constexpr int64_t GetSubBlockNum() { return 1; }
constexpr int64_t GetTaskRatio() { return 1; }
constexpr int64_t GetTaskRation() { return 1; }
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
PM_INLINE uint32_t GetRuntimeUBSize() { return pm::ask<uint32_t>("ac.get_runtime_ub_size"); }
inline void GetArchVersion(uint32_t& version) { version = __CCE_AICORE__; }
PM_INLINE int64_t GetSystemCycle() { return pm::call("ac.get_system_cycle"), 0; }
int64_t GetProgramCounter();
PM_INLINE void Trap() { pm::fail("assertion", "Trap is reached"); }

// With no part for the toolkit, the user's starts where the workspace does.
PM_INLINE uint8_t* GetUserWorkspace(uint8_t* workspace) {
    return pm::call("ac.get_user_workspace", workspace), workspace;
}
inline void SetSysWorkspace(uint8_t*) {}
inline void SetSysWorkspaceForce(uint8_t*) {}
inline void SetSysWorkSpacePtr(uint8_t*) {}

template <HardEvent event> PM_INLINE void SetFlag(int64_t id) { pm::call("ac.set_flag", event, id); }
template <HardEvent event> PM_INLINE void WaitFlag(int64_t id) { pm::call("ac.wait_flag", event, id); }
template <pipe_t pipe> PM_INLINE void PipeBarrier() { pipe_barrier(pipe); }
template <MemDsbT memory> PM_INLINE void DataSyncBarrier() { pm::call("ac.data_sync_barrier", memory); }
template <pipe_t source, pipe_t target> struct TQueSync {
    PM_INLINE void SetFlag(int64_t id) { set_flag(source, target, id); }
    PM_INLINE void WaitFlag(int64_t id) { wait_flag(source, target, id); }
};
struct Mutex {
    template <pipe_t pipe> PM_INLINE static void Lock(int64_t id) { pm::call("ac.Mutex.lock", id, pipe); }
    template <pipe_t pipe> PM_INLINE static void Unlock(int64_t id) { pm::call("ac.Mutex.unlock", id, pipe); }
};

struct SyncAllConfig { pipe_t triggerPipe, waitPipe; };
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};
template <bool vectorCoresOnly = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG> PM_INLINE void SyncAll() {
    pm::call("ac.sync_all(is_aiv_only={0}, config=ac.SyncAllConfig({1}, {2}))",
             vectorCoresOnly, config.triggerPipe, config.waitPipe);
}
template <bool vectorCoresOnly = true>
PM_INLINE void SyncAll(__Global<int32_t> gm, __Local<int32_t> ub, int64_t cores = 0) {
    pm::call("ac.sync_all", gm, ub, cores, vectorCoresOnly);
}
#define PM_FLAG_IN_WORKSPACE(name, python)                                                     \
    template <bool vectorCoresOnly = true>                                                     \
    PM_INLINE void name(__Global<int32_t> gm, __Local<int32_t> ub, int64_t core, int64_t id) { \
        pm::call("ac." #python, gm, ub, core, id, vectorCoresOnly);                            \
    }
PM_FLAG_IN_WORKSPACE(IBSet, ib_set) PM_FLAG_IN_WORKSPACE(IBWait, ib_wait)
template <uint8_t mode, pipe_t pipe> PM_INLINE void CrossCoreSetFlag(int64_t id) {
    pm::call("ac.cross_core_set_flag", id, mode, pipe);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S> PM_INLINE void CrossCoreWaitFlag(int64_t id) {
    pm::call("ac.cross_core_wait_flag", id, mode, pipe);
}
template <pipe_t pipe, uint8_t mode = 2> PM_INLINE void NotifyEvent(int64_t id) { CrossCoreSetFlag<mode, pipe>(id); }
template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
PM_INLINE void WaitEvent(int64_t id) { CrossCoreWaitFlag<mode, pipe>(id); }
#define PM_IN_CORE_ORDER(name, python) \
    PM_INLINE void name(__Global<int32_t> gm, __Local<int32_t> ub) { pm::call("ac." #python, gm, ub); }
PM_IN_CORE_ORDER(InitDetermineComputeWorkspace, init_determine_compute_workspace)
PM_IN_CORE_ORDER(WaitPreBlock, wait_pre_block) PM_IN_CORE_ORDER(NotifyNextBlock, notify_next_block)

// These two act only when several kernels are fused into one launch.
template <pipe_t vector = PIPE_MTE3, pipe_t cube = PIPE_FIX, bool forced = false> void SetNextTaskStart() {}
template <bool forced = false> void WaitPreTaskEnd() {}

template <typename T, CacheLine lines, DcciDst target = DcciDst::CACHELINE_OUT>
PM_INLINE void DataCacheCleanAndInvalid(__Global<T> tensor) {
    pm::call("ac.data_cache_clean_and_invalid", tensor, lines, target);
}
template <typename T, CacheLine lines, DcciDst target> void DataCacheCleanAndInvalid(__Local<T> tensor);
// Machine code makes these two accesses as it does any other. The calls around them tell the model which they are.
template <typename T> PM_INLINE T ReadGmByPassDCache(T* address) {
    static_assert(__is_integral(T), "ReadGmByPassDCache takes an integer type");
    pm::call("adapters.bypass_data_cache(True)");
    T value = *address;
    pm::call("adapters.bypass_data_cache(False)");
    return value;
}
template <typename T> PM_INLINE void WriteGmByPassDCache(T* address, T value) {
    static_assert(__is_integral(T), "WriteGmByPassDCache takes an integer type");
    pm::call("adapters.bypass_data_cache(True)");
    *address = value;
    pm::call("adapters.bypass_data_cache(False)");
}
template <CacheRwMode use, CacheMode mode> void SetScalarCacheMode();
template <CacheRwMode use> CacheMode GetScalarCacheMode();
template <typename T, typename... Values> PM_INLINE T __scalar_atomic(const char* form, T* address, Values... values) {
    return pm::ask<T>(form, address, pm::data(values)...);
}
#define PM_ATOMIC_FORM(operation) "adapters.atomic('" #operation "', {*}, is_heeded=IS_USED)"
#define PM_SCALAR_ATOMIC(name, operation)                                  \
    template <typename T> PM_INLINE T name(T* address, T value) {          \
        return __scalar_atomic(PM_ATOMIC_FORM(operation), address, value); \
    }
PM_SCALAR_ATOMIC(AtomicAdd, add) PM_SCALAR_ATOMIC(AtomicMax, max)
PM_SCALAR_ATOMIC(AtomicMin, min) PM_SCALAR_ATOMIC(AtomicExch, exch)
template <typename T> PM_INLINE T AtomicCas(T* address, T expected, T value) {
    return __scalar_atomic(PM_ATOMIC_FORM(cas), address, expected, value);
}

// Hints and debugging aids, which change no value.
#define PM_WITHOUT_EFFECT(name) template <typename... Any> void name(const Any&...) {}
PM_EACH(PM_WITHOUT_EFFECT, ICachePreLoad, DataCachePreload, DumpTensor, DumpAccChkPoint, PrintTimeStamp,
        MetricsProfStart, MetricsProfStop)
template <int cycles = 1> void Nop() {}

#define PM_WITHOUT_ARGUMENTS(name, python) PM_INLINE void name() { pm::call("ac." #python); }
PM_WITHOUT_ARGUMENTS(InitSocState, init_soc_state) PM_WITHOUT_ARGUMENTS(ResetMask, reset_mask)
PM_WITHOUT_ARGUMENTS(SetMaskCount, set_mask_count) PM_WITHOUT_ARGUMENTS(SetMaskNorm, set_mask_norm)
PM_WITHOUT_ARGUMENTS(SetAtomicNone, set_atomic_none) PM_WITHOUT_ARGUMENTS(DisableDmaAtomic, disable_dma_atomic)
#define PM_ATOMIC_MODE(name, python) \
    template <typename T> PM_INLINE void name() { pm::call("ac." #python, pm::dtype<T>); }
PM_ATOMIC_MODE(SetAtomicAdd, set_atomic_add) PM_ATOMIC_MODE(SetAtomicMax, set_atomic_max)
PM_ATOMIC_MODE(SetAtomicMin, set_atomic_min) PM_ATOMIC_MODE(SetAtomicType, set_atomic_type)

template <typename T, MaskMode mode = MaskMode::NORMAL> PM_INLINE void SetVectorMask(int64_t length) {
    pm::call("ac.set_vector_mask", length, pm::kw::dtype(pm::dtype<T>), pm::kw::mode(mode));
}
template <typename T, MaskMode mode = MaskMode::NORMAL> PM_INLINE void SetVectorMask(uint64_t high, uint64_t low) {
    pm::call("ac.set_vector_mask", high, low, pm::kw::dtype(pm::dtype<T>), pm::kw::mode(mode));
}

template <int8_t first, int8_t last>
PM_INLINE int64_t GetCtrlSpr() { return pm::ask<int64_t>("ac.get_ctrl_spr", first, last); }
template <int8_t first, int8_t last>
PM_INLINE void SetCtrlSpr(int64_t value) { pm::call("ac.set_ctrl_spr", first, last, value); }
template <int8_t first, int8_t last> PM_INLINE void ResetCtrlSpr() { pm::call("ac.reset_ctrl_spr", first, last); }
template <SaturationMode mode>
PM_INLINE void SetSaturationFlag(bool on) { pm::call("ac.set_saturation_flag", mode, on); }
template <SaturationMode mode>
PM_INLINE bool GetSaturationFlag() { return pm::ask<bool>("ac.get_saturation_flag", mode); }
template <OverrideStrategy strategy> PM_INLINE void SetSaturationStrategy() { SetCtrlSpr<60, 60>((int64_t)strategy); }
PM_INLINE OverrideStrategy GetSaturationStrategy() { return (OverrideStrategy)GetCtrlSpr<60, 60>(); }

struct AscendCUtils {
    template <typename T, bool sets = true, typename... Words> PM_INLINE static void SetMask(Words... mask) {
        if constexpr (sets) SetVectorMask<T>(mask...);
    }
    template <typename T> PM_INLINE static void SetMaskCount() { AscendC::SetMaskCount(); }
    template <typename T> PM_INLINE static void SetMaskNorm() { AscendC::SetMaskNorm(); }
    template <bool sets = true> PM_INLINE static void ResetMask() { if constexpr (sets) AscendC::ResetMask(); }
    PM_INLINE static void SetOverflow(uint64_t value) { SetCtrlSpr<48, 48>(value == 1); }
    template <typename T> PM_INLINE static __ubuf__ T* GetTemporaryBufferAddr(int64_t address, int64_t) {
        return (__ubuf__ T*)address;
    }
    template <typename T> PM_INLINE static void FreeTemporaryBuffer(__ubuf__ T*) {}
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static constexpr int32_t GetC0Count(int32_t elementBytes) { return ONE_BLK_SIZE / elementBytes; }
    static int64_t GetRsvdCnt();
};
}
