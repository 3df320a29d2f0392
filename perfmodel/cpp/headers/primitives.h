// How compiled code hands a call to the kernel language. Every other header is written on top of this one.
//
// A call is a Python expression over its arguments: `pm::call("ac.muls({0}, {1}, {2}, {3})", dst, src, x, count)`.
// `{*}` stands for all the arguments, and a bare name such as "ac.muls" is short for "ac.muls({*})". The expression
// must be a literal, and every function between it and the `__pm_` primitives must be PM_INLINE.
#pragma once

#define PM_INLINE inline __attribute__((always_inline))
#define PM_KERNEL __attribute__((annotate("pm.kernel"), used))
#define PM_VECTOR_FUNCTION __attribute__((annotate("pm.vector_function")))
#define PM_VECTOR_SCOPE if (::pm::VectorScope __pm_scope; false) {} else

// A pointer's bits say what it points into. UB still needs an address space, since its address 0 is not null.
#define __gm__
#define __ubuf__ __attribute__((address_space(6)))

// The instrumenter replaces calls of these. The first four build an expression on a stack, which the last takes.
extern "C" {
void __pm_word(const char* kind, unsigned long word);
void __pm_pointer(const char* kind, const void* pointer);
void __pm_text(const char* python);
void __pm_build(const char* form, int operands);
unsigned long __pm_call(const char* result);
void* __pm_call_for_tensor();
unsigned long __pm_new_register();
void __pm_enter_scope();
void __pm_leave_scope();
void __pm_await_stores();
unsigned long __pm_loop_trip(unsigned long levels_out);
void __pm_unsupported(const char* what);
long __pm_block_index();
long __pm_block_count();
unsigned long __pm_tiling_key();
void __pm_copy_tiling(unsigned long bytes);
}

namespace pm {
using Word = unsigned long;

template <typename T, typename = void> constexpr Word size_of = 1;
template <typename T> constexpr Word size_of<T, decltype(void(sizeof(T)))> = sizeof(T);

// The name of T in the kernel language. Other headers add theirs with PM_DTYPE, and any other type goes by its size.
template <typename T> struct DType {
    static constexpr Word size = size_of<T>;
    static constexpr const char* python =
        size == 2 ? "ac.uint16" : size == 4 ? "ac.uint32" : size == 8 ? "ac.uint64" : "ac.uint8";
};

template <typename T> PM_INLINE void require_element() {
    if constexpr (size_of<T> > 8 || (size_of<T> & (size_of<T> - 1)))
        __pm_unsupported("a tensor of structs of this size");
}
template <typename T> struct DType<const T> : DType<T> {};
template <typename T> struct DType<volatile T> : DType<T> {};
template <typename T> struct DType<const volatile T> : DType<T> {};
#define PM_DTYPE(type, name) template <> struct pm::DType<type> { static constexpr const char* python = name; }
template <typename T> constexpr DType<T> dtype{};

// An enumerator becomes the member of the same name in the `ac` or `reg` class that is named as its type is, or
// in the class that PM_ENUM gives. If there is no such class, it becomes an integer.
template <typename E> struct Enum { static constexpr const char* kind = "enum"; };
#define PM_ENUM(type, name) template <> struct pm::Enum<type> { static constexpr const char* kind = "enum " name; }

// A scalar operand, as opposed to a count. It may differ between cores that share a program, and may be unknown
// in a run without data. Floats need no mark.
template <typename T> struct Data { T value; };
template <typename T> PM_INLINE Data<T> data(T value) { return {value}; }

// The C++ name of the variable or member at an address, or None.
struct NameOf { const void* object; };

// A C string.
struct Text { const char* characters; };

template <int bytes> struct Unsigned;
template <> struct Unsigned<1> { using type = unsigned char; };
template <> struct Unsigned<2> { using type = unsigned short; };
template <> struct Unsigned<4> { using type = unsigned; };
template <> struct Unsigned<8> { using type = Word; };

// Pushes one argument. A class says how it is passed in a member `PM_INLINE void __pass() const`.
template <typename T> PM_INLINE void pass(const T& value) {
    if constexpr (__is_same(T, bool)) __pm_word("bool", value);
    else if constexpr (__is_enum(T)) __pm_word(Enum<T>::kind, (Word)value);
    else if constexpr (__is_integral(T)) __pm_word(__is_signed(T) ? "int" : "unsigned", (Word)value);
    else if constexpr (__is_class(T)) value.__pass();
    else pass(Data<T>{value});
}
template <typename T> PM_INLINE void pass(const DType<T>&) { __pm_text(DType<T>::python); }
template <typename T> PM_INLINE void pass(const Data<T>& scalar) {
    __pm_text(__is_same(T, double) ? "None" : DType<T>::python);
    __pm_word("data", __builtin_bit_cast(typename Unsigned<sizeof(T)>::type, scalar.value));
    __pm_build("scalar({*})", 2);
}
template <typename T> PM_INLINE void pass(__ubuf__ T* const& pointer) {
    __pm_text(DType<T>::python);
    __pm_pointer("ub", (const void*)pointer);
    __pm_build("ub_pointer({*})", 2);
}
template <typename T> PM_INLINE void pass(__gm__ T* const& pointer) {
    __pm_text(DType<T>::python);
    __pm_pointer("gm", (const void*)pointer);
    __pm_build("gm_address({*})", 2);
}
PM_INLINE void pass(const Text& text) { __pm_pointer("string", text.characters); }
PM_INLINE void pass(const NameOf& name) { __pm_pointer("name", name.object); }
PM_INLINE void pass(decltype(nullptr)) { __pm_text("None"); }

// Pushes one argument that is an expression over others.
template <typename... Arguments> PM_INLINE void pass_as(const char* form, const Arguments&... arguments) {
    (pass(arguments), ...);
    __pm_build(form, sizeof...(Arguments));
}

// A call without a result. The core goes on at once.
template <typename... Arguments> PM_INLINE void call(const char* form, const Arguments&... arguments) {
    pass_as(form, arguments...);
    __pm_call("none");
}

// A call whose result is an integer, a bool or a float. The core waits for Python, which takes some microseconds.
template <typename T, typename... Arguments> PM_INLINE T ask(const char* form, const Arguments&... arguments) {
    pass_as(form, arguments...);
    if constexpr (__is_integral(T) || __is_enum(T)) return (T)__pm_call("int");
    else return (T)__builtin_bit_cast(double, __pm_call("float"));
}

// A call that returns a tensor. The core goes on at once, and waits only if it comes to need the real address.
template <typename T, typename... Arguments>
PM_INLINE __ubuf__ T* call_for_tensor(const char* form, const Arguments&... arguments) {
    pass_as(form, arguments...);
    return (__ubuf__ T*)__pm_call_for_tensor();
}

// A Python object, such as a pipe or a queue. Findings call it by the variable that holds it.
struct Object {
    Word __handle;
    template <typename... Arguments> PM_INLINE Object(const char* form, const Arguments&... arguments) {
        pass(NameOf{this});
        pass_as(form, arguments...);
        __pm_build("named({*})", 2);
        __handle = __pm_call("object");
    }
    PM_INLINE void __pass() const { __pm_word("object", __handle); }
};

// The storage of one register. A copy is a new register, which takes the value for free.
template <char kind> struct Register {
    Word __number;
    PM_INLINE Register() : __number(__pm_new_register()) {}
    PM_INLINE Register(const Register& other) : Register() { *this = other; }
    PM_INLINE Register(Register&& other) : Register() { swap(other); }
    PM_INLINE Register& operator=(const Register& other) { return call("{0}.assign({1})", *this, other), *this; }
    PM_INLINE Register& operator=(Register&& other) { return __number = other.__number, *this; }
    PM_INLINE void __pass() const { __pm_word(kind == 'v' ? "vector" : kind == 'p' ? "mask" : "carry", __number); }

    // Becomes the register that a call returns, as `reg.create_mask` does.
    template <typename... Arguments> PM_INLINE void __take(const char* form, const Arguments&... arguments) {
        __pm_word("int", __number);
        pass_as(form, arguments...);
        __pm_build("bind_register({*})", 2);
        __pm_call("none");
    }

private:
    PM_INLINE void swap(Register& other) {
        Word mine = __number;
        __number = other.__number, other.__number = mine;
    }
};
using VectorRegister = Register<'v'>;  // Python sees a RegTensor of bytes, to `view` or to `pair` with another.
using MaskRegister = Register<'p'>;
using CarryRegister = Register<'u'>;

struct VectorScope {
    PM_INLINE VectorScope() { __pm_enter_scope(); }
    PM_INLINE ~VectorScope() { __pm_leave_scope(); }
};

// What a LocalTensor holds. Its elements are read and written through `__data`, like any other memory.
template <typename T> struct LocalView {
    __ubuf__ T* __data = nullptr;
    PM_INLINE void __pass() const {
        require_element<T>();
        __pm_text(DType<T>::python);
        __pm_pointer("ub", (const void*)__data);
        __pm_build("local_tensor({*})", 2);
    }
};

// What a GlobalTensor holds: the window that SetGlobalBuffer gave, and a position in it.
template <typename T> struct GlobalView {
    __gm__ T* __origin = nullptr;
    long __position = 0, __size = -1;  // In bytes. A negative size means that none was given.
    bool __bypasses_l2 = false;
    PM_INLINE __gm__ T* __data() const { return (__gm__ T*)((__gm__ char*)__origin + __position); }
    PM_INLINE void __pass() const {
        require_element<T>();
        __pm_text(DType<T>::python);
        __pm_pointer("gm", __origin);
        __pm_word("offset", __position);
        __pm_word("offset", __size);
        pass(__bypasses_l2);
        __pm_build("global_tensor({*})", 5);
    }
};

template <typename T> PM_INLINE auto printable(T value) {
    if constexpr (__is_same(T, const char*) || __is_same(T, char*)) return Text{value};
    else if constexpr (__is_pointer(T) || __is_integral(T) || __is_enum(T)) return data((long)value);
    else return data((double)(float)value);
}
PM_INLINE auto printable(double value) { return data(value); }
template <typename... Values> PM_INLINE void print(const char* format, Values... values) {
    call("printf", Text{format}, printable(values)...);
}

// Stops the kernel with a finding, or goes on with a warning.
PM_INLINE void fail(const char* kind, const char* message) { call("fail", Text{kind}, Text{message}); }
PM_INLINE void warn(const char* kind, const char* message) { call("warn", Text{kind}, Text{message}); }
}

PM_DTYPE(float, "ac.float32");
PM_DTYPE(_Float16, "ac.float16");
PM_DTYPE(__bf16, "ac.bfloat16");
PM_DTYPE(char, "ac.int8");
PM_DTYPE(signed char, "ac.int8");
PM_DTYPE(short, "ac.int16");
PM_DTYPE(int, "ac.int32");
PM_DTYPE(long, "ac.int64");
PM_DTYPE(long long, "ac.int64");
PM_DTYPE(unsigned short, "ac.uint16");
PM_DTYPE(unsigned, "ac.uint32");
PM_DTYPE(unsigned long, "ac.uint64");
PM_DTYPE(unsigned long long, "ac.uint64");
