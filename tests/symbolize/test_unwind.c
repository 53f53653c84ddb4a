/* Call-frame information and the unwinder, on a section that is written out here. */
#include "support.h"
#include "symbolize/unwind/cfi.h"

/* A .debug_frame for one function at 0x1000, of 0x20 bytes. */
static const uint8_t bytes[] = {
    /* The common entry: the frame address is rsp + 8, and the return address is just below it. */
    14, 0, 0, 0, 255, 255, 255, 255, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1,
    /* The function's. */
    36, 0, 0, 0, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0, 0x20, 0, 0, 0, 0, 0, 0, 0,
    /* +1: rbp was pushed. +4: rbp is the base. */
    0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6,
    /* +0x10: an early return has popped it. +0x11: the body goes on. */
    0x4c, 0x0a, 0x0c, 7, 8, 0xc6, 0x41, 0x0b};

static const struct cfi_section section = {{(const char *)bytes, sizeof bytes}, .address_bytes = 8};

static void each_row_finds_the_caller(void **unused)
{
    (void)unused;
    static const uint64_t stack[] = {0xaa, 0xbb, 0x7777, 0x2000};
    static const struct {
        uint64_t pc, rsp, rbp;
    } places[] = {{0x1000, 0x118, 0x7777},
                  {0x1001, 0x110, 5},
                  {0x1004, 0x100, 0x110},
                  {0x1010, 0x118, 0x7777},
                  {0x101f, 0x100, 0x110}};
    struct cfi_entry entry;
    uint64_t offset = 0;
    assert_true(cfi_next_entry(&section, &offset, &entry));
    assert_int_equal(entry.limit, 0x1020);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct frame_rule rule;
        struct machine machine = {&architecture_x86_64, places[i].pc, .stack_address = 0x100,
                                  .stack = {(const char *)stack, sizeof stack}};
        machine_set(&machine, 7, places[i].rsp);
        machine_set(&machine, 6, places[i].rbp);
        assert_true(cfi_read_rule(&section, entry.offset, places[i].pc, &rule));
        struct machine short_copy = machine;
        short_copy.stack.length -= 8;
        assert_int_equal(unwind_step(&short_copy, &rule), STEP_COPY_ENDED);
        assert_int_equal(unwind_step(&machine, &rule), STEP_CALLER);
        assert_int_equal(machine.pc, 0x2000);
        assert_int_equal(machine.registers[7], 0x120);
        assert_int_equal(machine.registers[6], 0x7777);
    }
    assert_false(cfi_next_entry(&section, &offset, &entry));
}

static void a_cut_entry_or_another_address_has_no_rule(void **unused)
{
    (void)unused;
    struct frame_rule rule;
    struct cfi_section cut = section;
    assert_false(cfi_read_rule(&section, 18, 0x1020, &rule));
    for (cut.bytes.length = 0; cut.bytes.length < sizeof bytes; cut.bytes.length++)
        assert_false(cfi_read_rule(&cut, 18, 0x101f, &rule));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_finds_the_caller),
        cmocka_unit_test(a_cut_entry_or_another_address_has_no_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
