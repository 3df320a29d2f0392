// Everything that goes back to Python: answers, the operator's error log, and where it was when it crashed or hung.
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include "driver.h"

// Return addresses are given as distances from this symbol, so that it does not matter where the program is loaded.
extern "C" __attribute__((visibility("default"))) void perfmodel_anchor() {}

namespace perfmodel_host {
namespace {

constexpr int kMostErrors = 40, kMostFrames = 64;
int reply_file = STDERR_FILENO;

void Send(const char* bytes, size_t size) {
    for (ssize_t sent; size > 0 && (sent = write(reply_file, bytes, size)) > 0; size -= sent) bytes += sent;
}

// A signal handler cannot allocate, since the heap may be what broke.
void SendNumber(const char* name, long long number) {
    char line[64];
    Send(line, std::snprintf(line, sizeof line, "{\"%s\":%lld}\n", name, number));
}

_Unwind_Reason_Code SendFrame(_Unwind_Context* frame, void* frames_sent) {
    int was_interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    // A return address belongs to whatever follows the call, so the byte before it gives the call's own line.
    SendNumber("frame", address - !was_interrupted - reinterpret_cast<uintptr_t>(&perfmodel_anchor));
    return ++*static_cast<int*>(frames_sent) < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void OnSignal(int number) {
    SendNumber("signal", number);
    int frames_sent = 0;
    _Unwind_Backtrace(SendFrame, &frames_sent);
    std::_Exit(1);
}

void OnUncaughtException() {
    try {
        if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
        Reply("exception", Json(error.what()));
    } catch (...) {
        Reply("exception", Json("not a std::exception"));
    }
    std::abort();
}

void Limit(decltype(RLIMIT_CPU) resource, const char* variable) {
    rlimit limit;
    if (const char* value = std::getenv(variable); value && getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = std::min<rlim_t>(std::atoll(value), limit.rlim_max);
        setrlimit(resource, &limit);
    }
}

// It runs before the operator's own static initialisers, which can crash too.
__attribute__((constructor(101))) void Guard() {
    if (const char* number = std::getenv("PERFMODEL_REPLY_FILE")) reply_file = std::atoi(number);
    Limit(RLIMIT_CPU, "PERFMODEL_MOST_SECONDS");
    Limit(RLIMIT_AS, "PERFMODEL_MOST_MEMORY");
    Limit(RLIMIT_FSIZE, "PERFMODEL_MOST_OUTPUT");
    std::signal(SIGXFSZ, SIG_IGN);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    std::set_terminate(OnUncaughtException);

    static char spare_stack[1 << 18];  // The handler must also run when the stack has overflowed.
    stack_t stack = {};
    stack.ss_sp = spare_stack;
    stack.ss_size = sizeof spare_stack;
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = OnSignal;
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU}) sigaction(number, &action, nullptr);
}

void LogError(const std::string& place, const char* format, va_list arguments) {
    static int errors_logged = 0;
    if (++errors_logged > kMostErrors) return;
    char text[4096];
    std::vsnprintf(text, sizeof text, format, arguments);
    Reply("error", Json(place + text));
}

}  // namespace

void Reply(const char* name, const std::string& json) {
    const std::string line = JsonObject({{name, json}}) + "\n";
    Send(line.data(), line.size());
}

// Each byte becomes the character of the same number, so tiling data and text in any encoding both survive.
std::string Json(const std::string& text) {
    std::string json = "\"";
    for (const unsigned char byte : text) {
        char escaped[8];
        const bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
        json.append(escaped, std::snprintf(escaped, sizeof escaped, is_plain ? "%c" : "\\u%04x", byte));
    }
    return json + "\"";
}

std::string Json(double value) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
    char digits[32];
    return std::string(digits, std::snprintf(digits, sizeof digits, "%.17e", value));
}

std::string JsonObject(const std::vector<std::pair<std::string, std::string>>& members) {
    std::string json;
    for (const auto& [name, value] : members) json += (json.empty() ? "" : ",") + Json(name) + ":" + value;
    return "{" + json + "}";
}

void ReportError(const char* file, int line, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    LogError("[" + std::string(file) + ":" + std::to_string(line) + "] ", format, arguments);
    va_end(arguments);
}

}  // namespace perfmodel_host

int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }
int32_t AlogCheckDebugLevel(uint32_t, int32_t level) { return level == DLOG_ERROR; }

void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (level == DLOG_ERROR) perfmodel_host::LogError("", format, arguments);
    va_end(arguments);
}

int32_t AlogRecord(uint32_t, uint32_t, int32_t level, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (level == DLOG_ERROR) perfmodel_host::LogError("", format, arguments);
    va_end(arguments);
    return 0;
}
