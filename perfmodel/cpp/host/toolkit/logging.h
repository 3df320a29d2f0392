// The toolkit's log, where an operator says why it refuses a shape, and its bounds-checked C functions.

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_EVENT 16
#define DLOG_TYPE_DEBUG 0
#define DLOG_TYPE_RUN 1
#define DEBUG_LOG_MASK 0x10000
#define RUN_LOG_MASK 0x1000000

// Libraries' builds define these, to label the lines of the log.
#define LOG_CPP
#define OP_SUBMOD_NAME ""
#define OPS_UTILS_LOG_SUB_MOD_NAME ""
#define OPS_UTILS_LOG_PACKAGE_TYPE ""

enum { ASCENDCKERNEL = 57, OP = 63 };

// They are exported because asc-devkit looks them up by name while the program runs.
#pragma GCC visibility push(default)
extern "C" {
int32_t CheckLogLevel(int32_t module, int32_t level);
void DlogRecord(int32_t module, int32_t level, const char* format, ...);
int32_t AlogCheckDebugLevel(uint32_t module, int32_t level);
int32_t AlogRecord(uint32_t module, uint32_t type, int32_t level, const char* format, ...);
}
#pragma GCC visibility pop

namespace perfmodel_host {
void ReportError(const char* file, int line, const char* format, ...);
}

#define REPORT_INNER_ERR_MSG(code, ...) ::perfmodel_host::ReportError(__FILE__, __LINE__, __VA_ARGS__)
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG
#define REPORT_CALL_ERROR REPORT_INNER_ERR_MSG
// A numbered message only repeats, as a table of values, what the operator has just logged in words.
#define REPORT_PREDEFINED_ERR_MSG(...) ((void)0)
#define REG_FORMAT_ERROR_MSG(...) static_assert(true)
#define REPORT_INPUT_ERROR REPORT_PREDEFINED_ERR_MSG

typedef int errno_t;
#define EOK 0
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL

// Each is renamed, so that it cannot collide with a C library that has functions of the same names.
#define memcpy_s perfmodel_memcpy_s
#define memmove_s perfmodel_memcpy_s
#define memset_s perfmodel_memset_s
#define strcpy_s perfmodel_strcpy_s
#define strncpy_s perfmodel_strncpy_s
#define strcat_s perfmodel_strcat_s
#define sprintf_s perfmodel_sprintf_s
#define snprintf_s perfmodel_snprintf_s
#define vsnprintf_s perfmodel_vsnprintf_s

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count);
errno_t memset_s(void* to, size_t room, int value, size_t count);
errno_t strcpy_s(char* to, size_t room, const char* from);
errno_t strncpy_s(char* to, size_t room, const char* from, size_t count);
errno_t strcat_s(char* to, size_t room, const char* from);
int sprintf_s(char* to, size_t room, const char* format, ...);
int snprintf_s(char* to, size_t room, size_t count, const char* format, ...);
int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments);
