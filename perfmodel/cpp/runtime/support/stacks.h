// Gives each core a stack of its own, so that it can stop anywhere and go on later.
#pragma once
#include "words.h"

// Saves the current stack in `*from`, and goes on where the stack `to` was left. A new stack starts in a function
// whose third argument is `argument`. Every register is declared clobbered, so the compiler saves what it must.
#if defined(__x86_64__)
#define STACK_ENTRY __attribute__((sysv_abi))
__attribute__((noinline)) inline void switch_stack(void** from, void* to, void* argument) {
    asm volatile("lea -128(%%rsp), %%rsp; push %%rbp; lea 1f(%%rip), %%rax; push %%rax; mov %%rsp, (%0);"
                 "mov %1, %%rsp; pop %%rax; jmp *%%rax; 1: pop %%rbp; lea 128(%%rsp), %%rsp"
                 : "+D"(from), "+S"(to), "+d"(argument)
                 :
                 : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2",
                   "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
                   "xmm15", "memory", "cc");
}
#elif defined(__aarch64__)
#define STACK_ENTRY
__attribute__((noinline)) inline void switch_stack(void** from, void* to, void* argument) {
    register void** x0 asm("x0") = from;
    register void *x1 asm("x1") = to, *x2 asm("x2") = argument;
    asm volatile("adr x9, 1f\n stp x9, x29, [sp, #-144]!\n mov x9, sp\n str x9, [%0]\n"
                 "mov sp, %1\n ldp x9, x29, [sp], #16\n br x9\n 1: add sp, sp, #128"
                 : "+r"(x0), "+r"(x1), "+r"(x2)
                 :
                 : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
                   "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30", "v8", "v9", "v10",
                   "v11", "v12", "v13", "v14", "v15", "memory", "cc");
}
#else
#error "compiled kernels run on x86-64 and AArch64 only"
#endif

// What to pass as `to`, for a stack that ends at `top` and is to start in `entry`.
inline void* new_stack(Byte* top, void* entry) {
    void** start = (void**)((Word)top & ~15ull) - 32;
    *start = entry;
    return start;
}
