/* The names of this machine's system calls that a thread can wait in. */
#pragma once

#include <stdint.h>

/* Null for any other. */
const char *call_name(uint32_t number);
