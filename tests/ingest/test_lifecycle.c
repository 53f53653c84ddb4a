#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ingest/ingest.h"
#include "support.h"

/* The sanitizers' hook on every allocation in the process, libc's own included. */
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *))
    __attribute__((weak));

static volatile size_t heap_calls;

static void count_malloc(const volatile void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
    heap_calls++;
}

static void count_free(const volatile void *memory)
{
    heap_calls += memory != NULL;
}

struct allocator {
    size_t calls, refused_call, live_bytes;
    void *blocks[8];
};

static void *allocate(void *context, size_t bytes)
{
    struct allocator *allocator = context;
    if (++allocator->calls == allocator->refused_call)
        return NULL;
    allocator->live_bytes += bytes;
    return allocator->blocks[allocator->calls - 1] = malloc(bytes);
}

static void release(void *context, void *memory, size_t bytes)
{
    ((struct allocator *)context)->live_bytes -= bytes;
    free(memory);
}

static void write_run(void)
{
    write_file("stdout.txt", "human\n{\"event\":\"bench_end\",\"name\":\"a\",\"median_ns\":10}\n");
    write_file("stderr.txt", "{\"broken\":}\n{}\n");
    write_file("bench.jsonl", "\xef\xbb\xbf{\"alloc_bytes\":4096.5}\r\nnot json\r\n");
    write_file("coz.analysis.json", "{\n \"a\": 1\n}\n");
    write_file("allocations.jsonl", "{\"kind\":\"alloc\",\"len\":64,\"stack\":[\"0x1010\"]}\n");
    write_file("allocations.maps", "1000-2000 rwxp 0 00:00 0\n");
    write_file("cpu.hist", "pid 1\nsamples 3\n1010 3\n");
    write_file("cpu.maps", "1000-2000 rwxp 0 00:00 0\n");
    write_file("perf-1.map", "1000 100 compiled\x01\n");
}

static struct profctl_ingest *inspect(const char *output, size_t *capacity)
{
    struct profctl_ingest *ingest;
    assert_ok(profctl_ingest_create(&ingest));
    assert_ok(profctl_ingest_add_input(ingest, "."));
    assert_ok(profctl_ingest_set(ingest, PROFCTL_INGEST_OUTPUT, output));
    assert_ok(profctl_ingest_inspect(ingest));
    assert_ok(profctl_ingest_derive_capacity(ingest, capacity));
    return ingest;
}

static void storage_is_the_derived_capacity_and_never_moves(void **state)
{
    (void)state;
    write_run();
    size_t capacity;
    struct allocator allocator = {0};
    struct profctl_ingest *ingest = inspect("structured.jsonl", &capacity);
    assert_ok(profctl_ingest_init(ingest, allocate, release, &allocator));
    assert_int_equal(allocator.live_bytes, capacity);
    assert_ok(profctl_ingest_activate(ingest));
    assert_ok(profctl_ingest_write(ingest));
    assert_int_equal(allocator.calls, BUFFER_COUNT);
    assert_int_equal(allocator.live_bytes, capacity);
    assert_memory_equal(ingest->buffers, allocator.blocks, sizeof ingest->buffers);
    /* 1 + 1 console rows, 1 bench and its damage, 1 document, 5 metrics, 2 profiles of 1 sample */
    assert_int_equal(profctl_ingest_count(ingest, PROFCTL_INGEST_ROWS), 14);
    uint64_t witness;
    assert_true(profctl_ingest_witness(ingest, &witness) && witness == 4097);
    profctl_ingest_deinit(ingest);
    assert_int_equal(allocator.live_bytes, 0);
    profctl_ingest_destroy(ingest);
}

static void nothing_is_allocated_after_the_seal(void **state)
{
    (void)state;
    if (!__sanitizer_install_malloc_and_free_hooks) {
        skip();
        return;
    }
    __sanitizer_install_malloc_and_free_hooks(count_malloc, count_free);
    write_run();
    const char *outputs[] = {"structured.jsonl", "out.pb.gz"};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        size_t capacity;
        struct allocator allocator = {0};
        struct profctl_ingest *ingest = inspect(outputs[i], &capacity);
        size_t before_init = heap_calls;
        assert_ok(profctl_ingest_init(ingest, allocate, release, &allocator));
        size_t at_seal = heap_calls;
        assert_true(at_seal > before_init); /* the hook works */
        assert_ok(profctl_ingest_activate(ingest));
        assert_ok(profctl_ingest_write(ingest));
        assert_int_equal(heap_calls, at_seal);
        profctl_ingest_destroy(ingest);
    }
}

static void each_allocation_can_fail_and_a_retry_works(void **state)
{
    (void)state;
    write_run();
    for (size_t refused = 1; refused <= BUFFER_COUNT; refused++) {
        size_t capacity;
        struct allocator allocator = {.refused_call = refused};
        struct profctl_ingest *ingest = inspect("structured.jsonl", &capacity);
        assert_int_equal(profctl_ingest_init(ingest, allocate, release, &allocator), PROFCTL_LIMIT);
        assert_int_equal(allocator.live_bytes, 0);
        assert_int_equal(profctl_ingest_activate(ingest), PROFCTL_USAGE);
        assert_ok(profctl_ingest_init(ingest, allocate, release, &allocator));
        assert_ok(profctl_ingest_activate(ingest));
        assert_ok(profctl_ingest_write(ingest));
        profctl_ingest_destroy(ingest);
        assert_int_equal(allocator.live_bytes, 0);
    }
}

/* Keeps the file's time, so that only its content can give the change away. */
static void rewrite(const char *path, const char *text)
{
    struct stat old;
    assert_int_equal(stat(path, &old), 0);
    write_file(path, text);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){old.st_atim, old.st_mtim}, 0),
                     0);
}

static void expect_change(const char *name, const char *before, const char *after, bool is_active)
{
    write_file(name, before);
    write_file("structured.jsonl", "the earlier output");
    size_t capacity;
    struct allocator allocator = {0};
    struct profctl_ingest *ingest = inspect("structured.jsonl", &capacity);
    assert_ok(profctl_ingest_init(ingest, allocate, release, &allocator));
    if (is_active)
        assert_ok(profctl_ingest_activate(ingest));
    rewrite(name, after);
    assert_int_equal(is_active ? profctl_ingest_write(ingest) : profctl_ingest_activate(ingest),
                     PROFCTL_INPUT_CHANGED);
    assert_non_null(strstr(profctl_error_message(), "input changed"));
    assert_string_equal(read_file("structured.jsonl"), "the earlier output");
    profctl_ingest_destroy(ingest);
    unlink(name);
}

static void a_changed_input_leaves_the_old_output(void **state)
{
    (void)state;
    for (int is_active = 0; is_active <= 1; is_active++) {
        expect_change("stdout.txt", "{}\n", "{}\r\n", is_active);
        expect_change("stdout.txt", "{}\n", "[]\n", is_active);
        expect_change("stdout.txt", "{}\n", "", is_active);
        expect_change("stderr.txt", "", "{}\n", is_active);
        expect_change("allocations.jsonl", "{\"kind\":\"alloc\",\"len\":1}\n",
                      "{\"kind\":\"alloc\",\"len\":2}\n", is_active);
    }
}

enum {
    LONG_RUN_LINES = 500000
};

static void change_last_line(void *context, const char *task, uint64_t done, uint64_t total)
{
    (void)context, (void)done;
    struct stat old;
    int descriptor = open(task, O_WRONLY);
    assert_int_equal(fstat(descriptor, &old), 0);
    assert_int_equal(pwrite(descriptor, "2", 1, (off_t)total - 3), 1);
    futimens(descriptor, (struct timespec[]){old.st_atim, old.st_mtim});
    close(descriptor);
}

static void a_change_in_the_middle_of_the_write_is_caught(void **state)
{
    (void)state;
    FILE *file = fopen("bench.jsonl", "w");
    for (int i = 0; i < LONG_RUN_LINES; i++)
        fputs("{\"n\":1}\n", file);
    fclose(file);
    write_file("structured.jsonl", "the earlier output");
    size_t capacity;
    struct allocator allocator = {0};
    struct profctl_ingest *ingest = inspect("structured.jsonl", &capacity);
    assert_true(capacity < LONG_RUN_LINES); /* it follows the line, not the file */
    assert_ok(profctl_ingest_init(ingest, allocate, release, &allocator));
    assert_ok(profctl_ingest_activate(ingest));
    ingest->own_diagnostics.progress = change_last_line;
    assert_int_equal(profctl_ingest_write(ingest), PROFCTL_INPUT_CHANGED);
    assert_string_equal(read_file("structured.jsonl"), "the earlier output");
    profctl_ingest_destroy(ingest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(storage_is_the_derived_capacity_and_never_moves),
        scratch_test(nothing_is_allocated_after_the_seal),
        scratch_test(each_allocation_can_fail_and_a_retry_works),
        scratch_test(a_changed_input_leaves_the_old_output),
        scratch_test(a_change_in_the_middle_of_the_write_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
