/* V8's .cpuprofile and .heapprofile, from Node and Chrome. */
#include "read/readers.h"

#include "read/viewer/v8_tree.h"

bool cpuprofile_detect(const struct probe *probe)
{
    return probe_has(probe, "nodes[].callFrame") || probe_has(probe, "head.hitCount");
}

bool heapprofile_detect(const struct probe *probe)
{
    return probe_has(probe, "head.selfSize") || probe_has(probe, "head.children[].selfSize");
}

static enum status read_tree(struct reading *reading, bool is_heap)
{
    static const struct column_type cpu[] = {{"samples", "count"}, {"cpu", "nanoseconds"}};
    static const struct column_type heap[] = {{"inuse_space", "bytes"}};
    struct json_file file;
    struct v8_tree tree = {&file};
    struct columns columns;
    TRY(json_file_open(reading, &file));
    TRY(v8_read(&tree, &file.reader));
    TRY(json_file_finish(&file));
    if (!tree.has_nodes || tree.has_sizes != is_heap)
        return json_file_reject(&file, file.text.data,
                                is_heap ? "expected a \"head\" with a \"selfSize\""
                                        : "expected a list of \"nodes\"");
    TRY(columns_init(&columns, file.profile, is_heap ? heap : cpu, is_heap ? 1 : 2));
    columns.used = 1U << V8_SAMPLES | (uint32_t)(!is_heap && tree.has_samples && tree.has_deltas)
                                          << V8_CPU;
    columns.start_ns = tree.start_ns;
    columns.has_start = tree.end_ns != 0;
    file.profile->duration_ns = MAX(tree.end_ns - tree.start_ns, 0);
    TRY(v8_add_samples(&tree, &columns));
    columns_finish(&columns, V8_SAMPLES);
    return STATUS_OK;
}

enum status cpuprofile_read(struct reading *reading)
{
    return read_tree(reading, false);
}

enum status heapprofile_read(struct reading *reading)
{
    return read_tree(reading, true);
}
