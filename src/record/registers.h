/* Where perf keeps this machine's registers in a sample. */
#pragma once

#ifdef __x86_64__
#define HOST_IS_X86_64 true
#define REGISTER_FIRST_ARGUMENT 5
#define REGISTER_STACK_POINTER 7
#define REGISTER_PC 8
#else
#define HOST_IS_X86_64 false
#define REGISTER_FIRST_ARGUMENT 0
#define REGISTER_STACK_POINTER 31
#define REGISTER_PC 32
#endif

/* What /proc tells of a blocked thread. x86-64's vfork keeps its return address in that argument.
 */
#define REGISTERS_OF_A_WAIT                                                                        \
    (1ULL << REGISTER_FIRST_ARGUMENT | 1ULL << REGISTER_STACK_POINTER | 1ULL << REGISTER_PC)
