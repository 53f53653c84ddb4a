/* Where perf keeps this machine's stack pointer and pc among a sample's registers. */
#pragma once

#ifdef __x86_64__
#define HOST_IS_X86_64 true
#define REGISTER_STACK_POINTER 7
#define REGISTER_PC 8
#else
#define HOST_IS_X86_64 false
#define REGISTER_STACK_POINTER 31
#define REGISTER_PC 32
#endif

/* All that /proc tells of a blocked thread. */
#define REGISTERS_OF_A_WAIT (1ULL << REGISTER_STACK_POINTER | 1ULL << REGISTER_PC)
