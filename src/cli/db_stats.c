#include <inttypes.h>

#include "cli/db.h"
#include "store/stats.h"

static void put_json(struct output *output, const struct store *store,
                     const struct store_stats *stats)
{
    struct json_writer json = json_begin(output);
    json_put_unsigned(&json, "blocks", store->blocks.count);
    json_put_unsigned(&json, "bytes", stats->bytes);
    json_put_unsigned(&json, "profiles", stats->profiles);
    json_put_unsigned(&json, "benchmarks", stats->benchmarks);
    json_open(&json, "partitions", '[');
    ARRAY_EACH (partition, stats->partitions) {
        json_open(&json, NULL, '{');
        json_put_string(&json, "name", partition->name);
        json_put_unsigned(&json, "profiles", partition->profiles);
        json_put_unsigned(&json, "blocks", partition->blocks);
        json_put_unsigned(&json, "chunks", partition->chunks);
        for (uint32_t kind = SECTION_STRINGS; kind <= SECTION_SAMPLES; kind++) {
            json_open(&json, section_kind_name(kind), '{');
            json_put_unsigned(&json, "count", partition->sections[kind].count);
            json_put_unsigned(&json, "bytes", partition->sections[kind].bytes);
            json_close(&json, '}');
        }
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static enum status put_partition(struct output *output, const struct partition_stats *partition)
{
    output_char(output, '\n');
    output_printable(output, partition->name.length > 0 ? partition->name : SLICE("(unnamed)"));
    output_format(output, ": %" PRIu64 " profile%s in %" PRIu64 " chunk%s of %" PRIu64 " block%s\n",
                  partition->profiles, plural(partition->profiles), partition->chunks,
                  plural(partition->chunks), partition->blocks, plural(partition->blocks));
    SCRATCH_ARENA(scratch);
    struct grid grid = {&scratch, "lrr"};
    TRY(grid_format(&grid, "\tcount\tbytes"));
    for (uint32_t kind = SECTION_STRINGS; kind <= SECTION_SAMPLES; kind++)
        TRY(grid_format(&grid, "  %s\t%" PRIu64 "\t%" PRIu64, section_kind_name(kind),
                        partition->sections[kind].count, partition->sections[kind].bytes));
    grid_write(output, &grid, false);
    return STATUS_OK;
}

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    (void)damage;
    struct store_stats stats;
    TRY(store_stats(store, &stats));
    if (invocation->flags.json) {
        put_json(invocation->output, store, &stats);
        return STATUS_OK;
    }
    output_format(invocation->output,
                  "%" PRIu64 " profile%s and %" PRIu64 " benchmark row%s in %u block%s of %" PRIu64
                  " bytes\n",
                  stats.profiles, plural(stats.profiles), stats.benchmarks,
                  plural(stats.benchmarks), store->blocks.count, plural(store->blocks.count),
                  stats.bytes);
    ARRAY_EACH (partition, stats.partitions)
        TRY(put_partition(invocation->output, partition));
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    return with_store(invocation, show);
}

const struct command db_stats_command = {
    .name = "db stats",
    .operands = "STORE",
    .summary = "show where a store's bytes are",
    .description = "For each partition, shows the counts and stored bytes of its strings, "
                   "functions, locations, mappings, stack nodes and samples.",
    .examples = EXAMPLES({"profctl db stats profiles", "show them"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
