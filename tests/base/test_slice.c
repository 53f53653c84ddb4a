#include <stdio.h>
#include <stdlib.h>

#include "base/slice.h"
#include "codec/json.h"
#include "support.h"

/* Every byte in every place of every length, against the C library. */
static void hexadecimal_is_read_as_by_strtoull(void **state)
{
    (void)state;
    for (size_t length = 1; length <= 16; length++)
        for (size_t place = 0; place < length; place++)
            for (int byte = 1; byte < 256; byte++) {
                char text[] = "0x9aF0fA71b2C3d4E5", *digits = text + 2;
                digits[length] = '\0';
                digits[place] = (char)byte;
                uint64_t value;
                bool is_valid = strspn(digits, "0123456789abcdefABCDEF") == length;
                assert_int_equal(slice_to_hex(slice_of(text), &value), is_valid);
                if (is_valid)
                    assert_int_equal(value, strtoull(digits, NULL, 16));
                char quoted[32];
                snprintf(quoted, sizeof quoted, "\"%s\"", text);
                value = 0;
                assert_int_equal(json_address((struct json){slice_of(quoted), JSON_STRING}, &value),
                                 is_valid);
                if (is_valid)
                    assert_int_equal(value, strtoull(digits, NULL, 16));
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(hexadecimal_is_read_as_by_strtoull)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
