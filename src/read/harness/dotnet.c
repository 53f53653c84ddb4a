/* One entry of BenchmarkDotNet's JSON, brief or full. Its times are nanoseconds. */
#include "read/harness/scan.h"

/* Releases before 0.11 have no full name. */
static enum status join_name(struct harness_scan *scan, struct json item, struct output *name)
{
    static const char *const keys[] = {"Namespace", "Type", "Method"};
    struct slice part;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        TRY(json_text(&scan->line_arena, json_member(item, keys[i]), &part));
        output_text(name, name->length > 0 && part.length > 0 ? "." : "");
        output_slice(name, part);
    }
    TRY(json_text(&scan->line_arena, json_member(item, "Parameters"), &part));
    if (part.length > 0) {
        output_char(name, '(');
        output_slice(name, part);
        output_char(name, ')');
    }
    return STATUS_OK;
}

/* "Namespace.Type.Method(size: 10)". A second job of one method is another benchmark. */
static enum status name_entry(struct harness_scan *scan, struct json item, struct slice *name)
{
    struct output text;
    struct slice job;
    bool is_first_job;
    output_init_memory(&text, &scan->line_arena);
    TRY(json_text(&scan->line_arena, json_member(item, "FullName"), name));
    output_slice(&text, *name);
    TRY(name->length == 0 ? join_name(scan, item, &text) : STATUS_OK);
    TRY(output_contents(&text, name));
    /* "Type.Method: JOB [PARAMETERS]" */
    TRY(json_text(&scan->line_arena, json_member(item, "DisplayInfo"), &job));
    job = slice_skip(from_mark(job, ": "), strlen(": "));
    TRY(scan_own_name(scan, *name, job, &is_first_job));
    if (!is_first_job) {
        output_text(&text, "/job=");
        output_slice(&text, job);
    }
    return output_contents(&text, name);
}

enum status dotnet_item(struct harness_scan *scan, struct json item)
{
    struct json statistics = json_member(item, "Statistics"), memory = json_member(item, "Memory");
    if (!statistics.type || json_member(item, "Method").type != JSON_STRING)
        return STATUS_OK;
    scan_claim(scan, "benchmarkdotnet");
    struct slice name;
    size_t count = 0;
    double value, operations;
    TRY(name_entry(scan, item, &name));
    if (statistics.type == JSON_NULL)
        return scan_add_failure(scan, name, SLICE("BenchmarkDotNet has no measurements of it"));
    TRY(scan_add_list(scan, name, SLICE("time"), json_member(statistics, "OriginalValues"), 1,
                      &count));
    if (count == 0 && !json_double(json_member(statistics, "Median"), &value))
        return scan_reject(scan, "the time of a result");
    TRY(count == 0 ? scan_add(scan, name, SLICE("time"), value) : STATUS_OK);
    /* Without the memory diagnoser some releases write zeros. */
    if (json_double(json_member(memory, "TotalOperations"), &operations) && operations > 0 &&
        json_double(json_member(memory, "BytesAllocatedPerOperation"), &value))
        return scan_add(scan, name, SLICE("allocated_bytes"), value);
    return STATUS_OK;
}
