/* Puts the calling thread's Python frames among its native ones, in a program that had CPython in
 * it from its start. A frame is a LEDGER_PYTHON address. */
#pragma once

#include "record/preload/preload.h"

/* How many threads are reading their frames. */
extern _Atomic unsigned python_reader_count;

/* Tells the ledger when these lines of /proc/self/maps hold a CPython that came later. */
void python_notice_late(struct slice maps);
/* As unwind(). A stack that does not start at a return address was interrupted by a signal. */
uint32_t unwind_with_python(struct registers from, bool is_return_address, uint64_t *addresses);
/* Before memory is given up while `python_reader_count` is not 0: an interpreter that is ending
 * frees the frames of its daemon threads under them. */
void python_await_readers(void);
