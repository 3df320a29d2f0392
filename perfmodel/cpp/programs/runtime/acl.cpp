// The bodies for acl.h. It is built as one unit with requests.cpp. Every call takes effect at once, unless its
// stream is being captured.
#define CALLER __builtin_return_address(0)

namespace perfmodel_host {
namespace {

// What a request about memory leaves for this side to do. The other statuses are errors.
enum Remaining { kNothing, kWithinHost, kWriteToFile, kReadFromFile };

thread_local aclError last_error = ACL_SUCCESS;
char only_context;

aclError Noted(aclError status) { return status == ACL_SUCCESS ? status : last_error = status; }

template <class Target, class Value>
aclError Give(Target* target, Value value) {
    return target ? (*target = static_cast<Target>(value), ACL_SUCCESS) : Noted(ACL_ERROR_INVALID_PARAM);
}

// The buffers from aclrtMallocHost.
struct HostBuffers {
    std::mutex turn;
    std::map<uintptr_t, size_t> sizes;

    // The bytes from a pointer to the end of its buffer, or the largest number if it is in none.
    uint64_t RoomAt(const void* pointer) {
        const std::lock_guard<std::mutex> lock(turn);
        const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
        auto found = sizes.upper_bound(address);
        if (found == sizes.begin() || (--found)->first + found->second <= address) return UINT64_MAX;
        return found->first + found->second - address;
    }
};

HostBuffers& Buffers() {
    static auto* buffers = new HostBuffers;  // Static destructors may still free memory.
    return *buffers;
}

aclError Allocate(const void* caller, void** pointer, size_t size) {
    if (!pointer) return Noted(ACL_ERROR_INVALID_PARAM);
    const Answer answer = Ask("allocate", caller, size);
    return answer.status ? Noted(answer.status) : Give(pointer, reinterpret_cast<void*>(answer.value));
}

// Device memory is a file that Python has mapped, so the copy that the program asks for is the only one.
aclError Copy(const void* caller, void* target, size_t room, const void* source, size_t size, bool is_in_stream) {
    static const int memory = FileNamedBy("PERFMODEL_MEMORY_FILE");
    const uint64_t target_room = Buffers().RoomAt(target), source_room = Buffers().RoomAt(source);
    const auto [status, place] = Ask("copy", caller, target, source, size, room, target_room, source_room, is_in_stream);
    if (status == kWithinHost) return std::memmove(target, source, size), ACL_SUCCESS;
    if (status != kWriteToFile && status != kReadFromFile) return Noted(status);
    for (size_t done = 0; done < size;) {
        const ssize_t moved = status == kWriteToFile ? pwrite(memory, (const char*)source + done, size - done, place + done)
                                                     : pread(memory, (char*)target + done, size - done, place + done);
        if (moved <= 0 && errno != EINTR) return Noted(Ask("copy_failed", caller, size, done, errno).status);
        done += std::max<ssize_t>(moved, 0);
    }
    return ACL_SUCCESS;
}

aclError CopyRows(const void* caller, void* target, size_t target_pitch, const void* source, size_t source_pitch,
                  size_t width, size_t height, bool is_in_stream) {
    aclError status = ACL_SUCCESS;
    for (size_t row = 0; row < height && status == ACL_SUCCESS; ++row) {
        const char* from = static_cast<const char*>(source) + row * source_pitch;
        status = Copy(caller, static_cast<char*>(target) + row * target_pitch, target_pitch, from, width, is_in_stream);
    }
    return status;
}

aclError Fill(const void* caller, void* target, size_t room, int32_t value, size_t size) {
    const int64_t status = Ask("fill", caller, target, uint8_t(value), size, room, Buffers().RoomAt(target)).status;
    return status == kWithinHost ? (std::memset(target, value, size), ACL_SUCCESS) : Noted(status);
}

aclError Synchronise() { return Ask("synchronise", nullptr).status; }

uint64_t FigureOf(const char* section, const char* key) { return std::stoull(Figures()[section][key]); }

}  // namespace
}  // namespace perfmodel_host

using namespace perfmodel_host;

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
const char* aclGetRecentErrMsg() { return last_error ? "the runtime refused a call; perfmodel lists the cause" : nullptr; }
aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(last_error, ACL_SUCCESS); }
aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return last_error; }
float aclFloat16ToFloat(aclFloat16 bits) { return __builtin_bit_cast(half, bits); }
aclFloat16 aclFloatToFloat16(float value) { return half(value).bits; }

// Programs name whichever card was free on their author's machine, so every number means the one device.
aclError aclrtSetDevice(int32_t device) { return device < 0 ? Noted(ACL_ERROR_RT_INVALID_DEVICEID) : ACL_SUCCESS; }
aclError aclrtResetDevice(int32_t) { return Synchronise(); }
aclError aclrtResetDeviceForce(int32_t) { return Synchronise(); }
aclError aclrtGetDevice(int32_t* device) { return Give(device, 0); }
aclError aclrtGetDeviceCount(uint32_t* count) { return Give(count, 1); }
aclError aclrtGetRunMode(aclrtRunMode* mode) { return Give(mode, ACL_HOST); }
const char* aclrtGetSocName() { return Figures()["version"]["SoC_version"].c_str(); }

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value) {
    switch (attribute) {
        case ACL_DEV_ATTR_AICORE_CORE_NUM: return Give(value, FigureOf("SoCInfo", "ai_core_cnt"));
        case ACL_DEV_ATTR_CUBE_CORE_NUM: return Give(value, FigureOf("SoCInfo", "cube_core_cnt"));
        case ACL_DEV_ATTR_VECTOR_CORE_NUM: return Give(value, FigureOf("SoCInfo", "vector_core_cnt"));
        case ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE: return Give(value, FigureOf("AICoreSpec", "ub_size"));
        case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE: return Give(value, FigureOf("SoCInfo", "memory_size"));
        case ACL_DEV_ATTR_L2_CACHE_SIZE: return Give(value, FigureOf("SoCInfo", "l2_size"));
        default: return Noted(ACL_ERROR_INVALID_PARAM);
    }
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType kind, uint32_t* cores) {
    return Give(cores, FigureOf("SoCInfo", kind == ACL_RT_DEV_RES_CUBE_CORE ? "cube_core_cnt" : "vector_core_cnt"));
}
aclError aclrtGetDeviceResLimit(int32_t, aclrtDevResLimitType kind, uint32_t* cores) {
    return aclrtGetResInCurrentThread(kind, cores);
}
aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
    return Give(free, Ask("room", nullptr).value) | Give(total, FigureOf("SoCInfo", "memory_size"));
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
    return aclrtSetDevice(device) | Give(context, &only_context);
}
aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtGetCurrentContext(aclrtContext* context) { return Give(context, &only_context); }

aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy) { return Allocate(CALLER, pointer, size); }
aclError aclrtMallocAlign32(void** pointer, size_t size, aclrtMemMallocPolicy) { return Allocate(CALLER, pointer, size); }
aclError aclrtMallocCached(void** pointer, size_t size, aclrtMemMallocPolicy) { return Allocate(CALLER, pointer, size); }
aclError aclrtFree(void* pointer) { return Noted(Ask("free", CALLER, pointer).status); }

aclError aclrtMallocHost(void** pointer, size_t size) {
    if (!pointer || !size) return Noted(ACL_ERROR_INVALID_PARAM);
    if (posix_memalign(pointer, 64, size)) return Noted(ACL_ERROR_RT_MEMORY_ALLOCATION);
    const std::lock_guard<std::mutex> lock(Buffers().turn);
    Buffers().sizes[reinterpret_cast<uintptr_t>(*pointer)] = size;
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* pointer) {
    const std::lock_guard<std::mutex> lock(Buffers().turn);
    if (Buffers().sizes.erase(reinterpret_cast<uintptr_t>(pointer))) return std::free(pointer), ACL_SUCCESS;
    return Noted(Ask("free_of_host_failed", CALLER, pointer).status);
}

aclError aclrtMemcpy(void* target, size_t room, const void* source, size_t size, aclrtMemcpyKind) {
    return Copy(CALLER, target, room, source, size, false);
}
aclError aclrtMemcpyAsync(void* target, size_t room, const void* source, size_t size, aclrtMemcpyKind,
                          aclrtStream stream) {
    return InStream(stream, [=, caller = CALLER] { return Copy(caller, target, room, source, size, true); });
}
aclError aclrtMemcpy2d(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                       size_t height, aclrtMemcpyKind) {
    return CopyRows(CALLER, target, target_pitch, source, source_pitch, width, height, false);
}
aclError aclrtMemcpy2dAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                            size_t height, aclrtMemcpyKind, aclrtStream stream) {
    return InStream(stream, [=, caller = CALLER] {
        return CopyRows(caller, target, target_pitch, source, source_pitch, width, height, true);
    });
}
aclError aclrtMemset(void* target, size_t room, int32_t value, size_t size) {
    return Fill(CALLER, target, room, value, size);
}
aclError aclrtMemsetAsync(void* target, size_t room, int32_t value, size_t size, aclrtStream stream) {
    return InStream(stream, [=, caller = CALLER] { return Fill(caller, target, room, value, size); });
}

aclError aclrtCreateStream(aclrtStream* stream) { return Give(stream, new char); }
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) { return aclrtCreateStream(stream); }
aclError aclrtDestroyStream(aclrtStream) { return Synchronise(); }
aclError aclrtDestroyStreamForce(aclrtStream) { return Synchronise(); }
aclError aclrtSynchronizeStream(aclrtStream) { return Synchronise(); }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return Synchronise(); }
aclError aclrtSynchronizeDevice() { return Synchronise(); }
aclError aclrtSynchronizeDeviceWithTimeout(int32_t) { return Synchronise(); }

// An event holds the device's clock in nanoseconds, as it was when the event was recorded.
aclError aclrtCreateEvent(aclrtEvent* event) { return Give(event, new int64_t{}); }
aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
aclError aclrtDestroyEvent(aclrtEvent event) { return delete static_cast<int64_t*>(event), ACL_SUCCESS; }
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    Capturing().Join(event, Capturing().Of(stream));
    if (Capturing().Of(stream)) return ACL_SUCCESS;  // The event may be gone by the time that the graph runs.
    return Give(static_cast<int64_t*>(event), Ask("clock", nullptr).value);
}
aclError aclrtResetEvent(aclrtEvent, aclrtStream) { return ACL_SUCCESS; }
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return Capturing().Join(stream, Capturing().Of(event)), ACL_SUCCESS;
}
aclError aclrtSynchronizeEvent(aclrtEvent) { return Synchronise(); }
aclError aclrtQueryEventStatus(aclrtEvent, aclrtEventRecordedStatus* status) {
    return Synchronise() | Give(status, ACL_EVENT_RECORDED_STATUS_COMPLETE);
}
aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    if (!start || !end) return Noted(ACL_ERROR_INVALID_PARAM);
    return Give(milliseconds, (*static_cast<int64_t*>(end) - *static_cast<int64_t*>(start)) / 1e6);
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode) {
    if (!stream || Capturing().Of(stream)) return Noted(ACL_ERROR_INVALID_PARAM);
    return Capturing().Join(stream, new Graph), ACL_SUCCESS;
}
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* graph) {
    Graph* captured = Capturing().Of(stream);
    return captured ? (Capturing().End(captured), Give(graph, captured)) : Noted(ACL_ERROR_INVALID_PARAM);
}
aclError aclmdlRIExecuteAsync(aclmdlRI graph, aclrtStream) {
    if (!graph) return Noted(ACL_ERROR_INVALID_PARAM);
    for (const auto& work : *static_cast<Graph*>(graph)) {
        if (const aclError status = work()) return status;
    }
    return ACL_SUCCESS;
}
aclError aclmdlRIDebugJsonPrint(aclmdlRI, const char*, uint32_t) { return ACL_SUCCESS; }
aclError aclmdlRIDestroy(aclmdlRI graph) { return delete static_cast<Graph*>(graph), ACL_SUCCESS; }
