/* What a profiled program counts in memory that it could overwrite. A refusal is no fault. */
#include "tallies.h"

#include "record/preload/ledger.h"
#include "record/preloading.h"
#include "wasm/snapshot.h"

enum status fuzz_ledger(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    struct shared_ledger ledger = {.capacity_bytes = sizeof(struct ledger) + bytes.length};
    struct record_options options = {.frequency_hz = 999};
    struct recording recording = {.directory = "empty", .program_path = "app", .run_count = 1};
    if (!(ledger.memory = arena_allocate(&scratch, ledger.capacity_bytes, 1)))
        return STATUS_LIMIT;
    ledger.memory->used_bytes = ledger.capacity_bytes;
    if (bytes.length > 0)
        memcpy((char *)(ledger.memory + 1), bytes.data, bytes.length);
    enum status status = profile_init(&recording.cpu);
    if (status == STATUS_OK) {
        (void)!ledger_check(&ledger, &options, &recording, 1);
        (void)!ledger_read_heap(&ledger, &options, &recording);
        (void)!ledger_read_ticks(&ledger, &options, &recording);
    }
    recording_deinit(&recording);
    return status;
}

enum status fuzz_wasm_snapshot(struct slice bytes)
{
    static const char code[] = "\0asm\1\0\0\0"
                               "\1\4\1\x60\0\0"                    /* a type */
                               "\3\3\2\0\0"                        /* two functions of it */
                               "\5\3\1\0\1"                        /* a memory */
                               "\x0a\x09\2\2\0\x0b\4\0\x10\0\x0b"; /* the second calls the first */
    SCRATCH_ARENA(scratch);
    struct wasm_module module;
    struct wasm_symbols symbols;
    struct plan plan;
    TRY(wasm_module_parse(&scratch, "app.wasm", (struct slice){code, sizeof code - 1}, &module));
    TRY(wasm_symbols_open(&symbols, &scratch, &module));
    TRY(plan_guest(&scratch, &symbols, (struct measures){true, true, true}, NULL, &plan));
    /* Chance makes few doubles that are small whole numbers, so each byte is tried as one too. */
    double *numbers;
    TRY(ARENA_NEW(&scratch, numbers, bytes.length));
    for (size_t i = 0; i < bytes.length; i++)
        numbers[i] = (int8_t)bytes.data[i];
    struct slice forms[] = {bytes, {(const char *)numbers, bytes.length * sizeof *numbers}};
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++) {
        struct run run = {0};
        (void)!snapshot_to_run(&plan, forms[i / 2], i % 2 ? GUEST_PROFILE_HEAP : GUEST_PROFILE_CPU,
                               &run, &(bool){0});
        run_deinit(&run);
    }
    return STATUS_OK;
}
