// The bodies of the bounds-checked C functions in logging.h.
#include <cerrno>

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) {
    if (!to || !from) return EINVAL;
    return room == 0 || count > room ? ERANGE : (std::memmove(to, from, count), EOK);
}

errno_t memset_s(void* to, size_t room, int value, size_t count) {
    if (!to) return EINVAL;
    std::memset(to, value, std::min(count, room));
    return room == 0 || count > room ? ERANGE : EOK;
}

errno_t strncpy_s(char* to, size_t room, const char* from, size_t count) {
    if (!to || !from) return EINVAL;
    const size_t length = strnlen(from, count);
    return length >= room ? ERANGE : (std::memmove(to, from, length), to[length] = '\0', EOK);
}

errno_t strcpy_s(char* to, size_t room, const char* from) { return strncpy_s(to, room, from, room); }

errno_t strcat_s(char* to, size_t room, const char* from) {
    return to ? strcpy_s(to + strnlen(to, room), room - strnlen(to, room), from) : EINVAL;
}

int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments) {
    const size_t limit = count < room ? count + 1 : room;
    const int length = std::vsnprintf(to, limit, format, arguments);
    return static_cast<size_t>(length) < limit ? length : -1;
}

int snprintf_s(char* to, size_t room, size_t count, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf_s(to, room, count, format, arguments);
    va_end(arguments);
    return length;
}

int sprintf_s(char* to, size_t room, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf_s(to, room, room, format, arguments);
    va_end(arguments);
    return length;
}
