// The pipe, and the queues, buffers and pools that it hands UB to.
#pragma once

namespace AscendC { class TPipe; }
namespace pm { inline AscendC::TPipe* current_pipe; }
PM_INLINE AscendC::TPipe* GetTPipePtr() { return pm::current_pipe; }

namespace AscendC {
using ::GetTPipePtr;
using TEventID = int8_t;
using MutexID = uint8_t;

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
    PM_INLINE void __pass() const {
        pm::pass_as("ac.TQueConfig", nd2nz, nz2nd, scmBlockGroup, bufferLen, bufferNumber, consumerSize,
                    pm::items<8>(consumer),
                    enableStaticEvtId, enableLoopQueue);
    }
};

#define PM_TENSOR_FROM(...) LocalTensor<T>(pm::call_for_tensor<T>(__VA_ARGS__))

// What a pool of the user's own tells a queue or a buffer, slot by slot. The model places all slots at once.
struct __Placement { uint32_t slots, address; };
struct __Storage : pm::Object {
    template <typename... Any>
    PM_INLINE __Storage(const char* form, const Any&... arguments) : Object(form, arguments...) {}
    void InitStartBufHandle(TBufHandle handle, uint8_t slots, uint32_t) { ((__Placement*)handle)->slots = slots; }
    template <typename Pool>
    PM_INLINE void InitBufHandle(Pool* pool, uint32_t slot, TBufHandle handle, uint32_t address, uint32_t bytes) {
        __Placement& place = *(__Placement*)handle;
        if (!slot) place.address = address;
        if (address != place.address + slot * bytes) pm::fail("unsupported", "slots that lie apart are not modelled");
        if (slot + 1 == place.slots)
            pm::call("{0}.init_buffer({1}, {2}, {3}, address={4})", *pool, *this, place.slots, bytes, place.address);
    }
};

struct __Queue : __Storage {
    template <typename... Any>
    PM_INLINE __Queue(const char* form, const Any&... arguments) : __Storage(form, arguments...) {}
    template <typename T> PM_INLINE LocalTensor<T> AllocTensor() {
        return PM_TENSOR_FROM("{0}.alloc_tensor({1})", *this, pm::dtype<T>);
    }
    template <typename T>
    PM_INLINE LocalTensor<T> DeQue() { return PM_TENSOR_FROM("{0}.deque({1})", *this, pm::dtype<T>); }
    PM_INLINE void DeQue() { pm::call("{0}.deque(ac.uint8)", *this); }  // The toolkit's gives a handle, which kernels drop.
    template <TPosition source, TPosition target, typename T> PM_INLINE LocalTensor<T> DeQue() {
        return PM_TENSOR_FROM("{0}.deque({1}, {2}, {3})", *this, pm::dtype<T>, source, target);
    }
    template <typename T> PM_INLINE void AllocTensor(LocalTensor<T>& tensor) { tensor = AllocTensor<T>(); }
    template <typename T> PM_INLINE void DeQue(LocalTensor<T>& tensor) { tensor = DeQue<T>(); }
    template <typename T>
    PM_INLINE bool EnQue(__Local<T> tensor) { return pm::call("{0}.enque({1})", *this, tensor), true; }
    template <TPosition source, TPosition target, typename T> PM_INLINE bool EnQue(__Local<T> tensor) {
        return pm::call("{0}.enque({1}, {2}, {3})", *this, tensor, source, target), true;
    }
    template <typename T>
    PM_INLINE void FreeTensor(__Local<T> tensor) { pm::call("{0}.free_tensor({1})", *this, tensor); }
    PM_INLINE bool HasTensorInQue() { return pm::ask<bool>("{0}.has_tensor_in_que()", *this); }
    PM_INLINE bool VacantInQue() { return pm::ask<bool>("{0}.vacant_in_que()", *this); }
    PM_INLINE bool HasIdleBuffer() { return pm::ask<bool>("{0}.has_idle_buffer()", *this); }
    PM_INLINE int32_t GetTensorCountInQue() { return pm::ask<int32_t>("{0}.get_tensor_count_in_que()", *this); }
    PM_INLINE void FreeAllEvent() { pm::call("{0}.free_all_event()", *this); }

    // A queue's last template argument is a number, or points to a TQueConfig.
    template <auto config> PM_INLINE static auto __settings() {
        if constexpr (__is_pointer(decltype(config))) return *config;
        else return config;
    }
};

template <TPosition source, TPosition target, int32_t depth, auto config = 0> class TQueBind : public __Queue {
public:
    PM_INLINE TQueBind() : __Queue("ac.TQueBind", source, target, depth, __settings<config>()) {}

protected:
    PM_INLINE explicit TQueBind(TPosition position) : __Queue("ac.TQue", position, depth, __settings<config>()) {}
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECOUT ? TPosition::GM : position, depth, config> {
public:
    PM_INLINE TQue() : TQue::TQueBind(position) {}
};

// It also has a queue's calls, which do nothing to order the pipes.
template <TPosition position = TPosition::VECCALC> class TBuf : public __Storage {
public:
    PM_INLINE TBuf() : __Storage("ac.TBuf", position) {}
    template <typename T>
    PM_INLINE LocalTensor<T> Get() const { return PM_TENSOR_FROM("{0}.get({1})", *this, pm::dtype<T>); }
    template <typename T> PM_INLINE LocalTensor<T> Get(int64_t size) const {
        return PM_TENSOR_FROM("{0}.get({1}, {2})", *this, pm::dtype<T>, __stored<T>(size));
    }
    template <typename T> PM_INLINE LocalTensor<T> GetWithOffset(int64_t size, int64_t offset) const {
        return PM_TENSOR_FROM("{0}.get_with_offset({1}, {2}, {3})", *this, __stored<T>(size), offset, pm::dtype<T>);
    }
    template <typename T> PM_INLINE LocalTensor<T> AllocTensor() const { return Get<T>(); }
    template <typename T> PM_INLINE LocalTensor<T> DeQue() const { return Get<T>(); }
    template <typename T> void EnQue(__Local<T>) {}
    template <typename T> void FreeTensor(__Local<T>) {}
};

struct __Arena : pm::Object {
    template <typename... Any>
    PM_INLINE __Arena(const char* form, const Any&... arguments) : Object(form, arguments...) {}
    template <typename Queue> PM_INLINE bool InitBuffer(Queue& queue, int64_t slots, int64_t bytes) {
        return pm::call("{0}.init_buffer({1}, {2}, {3})", *this, queue, slots, bytes), true;
    }
    template <TPosition position> PM_INLINE bool InitBuffer(TBuf<position>& buffer, int64_t bytes) {
        return pm::call("{0}.init_buffer({1}, {2})", *this, buffer, bytes), true;
    }
    // Each tuple is the address and the size of one slot.
    template <typename Queue, typename A, typename B, typename... More>
    PM_INLINE bool InitBuffer(Queue& queue, const Std::tuple<A, B>& first, const More&... others) {
        const auto [address, bytes] = first;
        if (((Std::get<1>(others) != bytes) || ...))
            pm::fail("unsupported", "slots of different sizes are not modelled");
        __Placement place = {1 + sizeof...(others)};
        uint32_t slot = 0;
        for (uint32_t start : {(uint32_t)address, (uint32_t)Std::get<0>(others)...})
            queue.InitBufHandle(this, slot++, (TBufHandle)&place, start, bytes);
        return true;
    }
    template <typename Pool> PM_INLINE bool InitBufPool(Pool& pool, int64_t bytes) {
        return pm::call("{0}.init_buf_pool({1}, {2})", *this, pool, bytes), true;
    }
    template <typename Pool, typename Shared> PM_INLINE bool InitBufPool(Pool& pool, int64_t bytes, Shared& shared) {
        return pm::call("{0}.init_buf_pool({1}, {2}, {3})", *this, pool, bytes, shared), true;
    }
    PM_INLINE void Reset() { pm::call("{0}.reset()", *this); }
};

template <TPosition position, uint32_t ids = 4> class TBufPool : public __Arena {
public:
    PM_INLINE TBufPool() : __Arena("ac.TBufPool", position, ids) {}
};

// Makes a class a pool that hands out its bytes by its own rules.
#define EXTERN_IMPL_BUFPOOL(Name, position, ids)                                            \
private:                                                                                    \
    AscendC::TBufPool<position, ids> __pool;                                                \
    AscendC::__Placement __placement = {};                                                  \
    uint32_t __used_bytes = 0;                                                              \
    uint8_t __used_slots = 0;                                                               \
    uint32_t __start() { return pm::ask<uint32_t>("{0}.start_address()", __pool); }         \
                                                                                            \
public:                                                                                     \
    PM_INLINE void __pass() const { __pool.__pass(); }                                      \
    void Init() { __used_bytes = __used_slots = 0; }                                        \
    void Reset() { __pool.Reset(), Init(); }                                                \
    AscendC::TBufHandle GetBufHandle(uint8_t) { return (AscendC::TBufHandle)&__placement; } \
    uint32_t GetCurAddr() { return __start() + __used_bytes; }                              \
    void SetCurAddr(uint32_t address) { __used_bytes = address - __start(); }               \
    uint8_t GetCurBufSize() { return __used_slots; }                                        \
    void SetCurBufSize(uint8_t slots) { __used_slots = slots; }

PM_INLINE MutexID AllocMutexID() { return pm::ask<MutexID>("ac.alloc_mutex_id"); }
PM_INLINE void ReleaseMutexID(int64_t id) { pm::call("ac.release_mutex_id", id); }

class TPipe : public __Arena {
public:
    PM_INLINE TPipe() : __Arena("ac.TPipe") { pm::current_pipe = this; }
    PM_INLINE void Init() { pm::call("{0}.init()", *this), pm::current_pipe = this; }
    PM_INLINE void Destroy() { pm::call("{0}.destroy()", *this); }
    PM_INLINE void DestroyWithoutPipeAll() { pm::call("{0}.destroy_without_pipe_all()", *this); }
    PM_INLINE TEventID FetchEventID(HardEvent event) {
        return pm::ask<TEventID>("{0}.fetch_event_id({1})", *this, event);
    }
    template <HardEvent event> PM_INLINE TEventID FetchEventID() { return FetchEventID(event); }
    template <HardEvent event> PM_INLINE TEventID AllocEventID() {
        return pm::ask<TEventID>("{0}.alloc_event_id({1})", *this, event);
    }
    template <HardEvent event> PM_INLINE void ReleaseEventID(TEventID id) {
        pm::call("{0}.release_event_id({1}, {2})", *this, event, id);
    }
    PM_INLINE MutexID AllocMutexID() { return AscendC::AllocMutexID(); }
    PM_INLINE void ReleaseMutexID(int64_t id) { AscendC::ReleaseMutexID(id); }
    template <TPosition position, typename T> LocalTensor<T> GetAbsAddr(int32_t offset, int32_t size) const;
    template <typename... Any> void InitSpmBuffer(const Any&...);
    template <typename... Any> void WriteSpmBuffer(const Any&...);
    template <typename... Any> void ReadSpmBuffer(const Any&...);
};

template <typename T, TPosition position> PM_INLINE bool PopStackBuffer(LocalTensor<T>& tensor) {
    return tensor = PM_TENSOR_FROM("ac.pop_stack_buffer", pm::dtype<T>), true;
}

template <Hardware memory = Hardware::UB> class LocalMemAllocator {
public:
    template <TPosition position, typename T> PM_INLINE LocalTensor<T> Alloc(int64_t size) {
        if constexpr (memory != Hardware::UB) __pm_unsupported("a LocalMemAllocator for the cube's memories");
        LocalTensor<T> tensor(position, top_, size);
        top_ += __bytes_of<T>(size);
        return tensor;
    }
    template <TPosition position, typename T, uint32_t size>
    PM_INLINE LocalTensor<T> Alloc() { return Alloc<position, T>(size); }
    template <typename T> PM_INLINE LocalTensor<T> Alloc(int64_t size) { return Alloc<TPosition::VECCALC, T>(size); }
    template <typename T, uint32_t size> PM_INLINE LocalTensor<T> Alloc() { return Alloc<T>(size); }
    uint32_t GetCurAddr() const { return top_; }

private:
    int64_t top_ = 0;
};
}
