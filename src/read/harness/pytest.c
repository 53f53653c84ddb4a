/* One entry of pytest-benchmark's JSON. --benchmark-save leaves the rounds out, unless asked. */
#include "read/harness/scan.h"

enum status pytest_item(struct harness_scan *scan, struct json item)
{
    struct json stats = json_member(item, "stats");
    if (stats.type != JSON_OBJECT || json_member(item, "name").type != JSON_STRING)
        return STATUS_OK;
    scan_claim(scan, "pytest-benchmark");
    struct slice name, full_name;
    bool is_owner;
    TRY(json_text(&scan->line_arena, json_member(item, "name"), &name));
    TRY(json_text(&scan->line_arena, json_member(item, "fullname"), &full_name));
    TRY(scan_own_name(scan, name, full_name, &is_owner));
    name = is_owner ? name : full_name;
    size_t count = 0;
    double median;
    TRY(scan_add_list(scan, name, SLICE("time"), json_member(stats, "data"), 1e9, &count));
    if (count > 0)
        return STATUS_OK;
    return json_double(json_member(stats, "median"), &median)
               ? scan_add(scan, name, SLICE("time"), median * 1e9)
               : scan_reject(scan, "the time of a result");
}
