/* What the cmocka tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/slice.h"
#include "base/status.h"

#define assert_ok(expression)                                                                      \
    do {                                                                                           \
        if ((int)(expression) != STATUS_OK) {                                                      \
            fail_msg("%s: %s", #expression, failure_message());                                    \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

#define assert_slice(slice, expected) assert_string_equal(slice_to_test_text(slice), expected)

/* Valid until the next call. */
const char *slice_to_test_text(struct slice text);

/* cmocka fixtures: a test runs in an empty directory of its own. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);
#define scratch_test(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, enter_scratch_directory, leave_scratch_directory)

void write_file(const char *path, const char *text);
/* Up to 1 MiB, valid until the next call. */
const char *read_file(const char *path);

/* A seeded generator, so that a failure can be repeated. */
uint64_t next_random(uint64_t *state);
