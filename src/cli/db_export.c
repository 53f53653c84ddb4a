#include <inttypes.h>

#include "cli/db.h"
#include "cli/terminal.h"
#include "store/export.h"

struct flags {
    const char *since, *name;
};

static enum status exporting_from_flags(struct invocation *invocation, struct exporting *exporting)
{
    *exporting = (struct exporting){invocation->flags.output, OWN_FLAGS(invocation)->name,
                                    INT64_MIN, invocation->diagnostics};
    if (slice_of(exporting->directory).length == 0 || strcmp(exporting->directory, "-") == 0)
        return FAIL(STATUS_USAGE, "db export needs -o DIR, the folder to fill");
    /* Engines pass over files whose names start with these. */
    const char *name = exporting->name;
    if (name && (strchr("._", name[0]) || strpbrk(name, "/=")))
        return FAIL(STATUS_USAGE,
                    "--name: '%s' must not be empty, start with . or _, or hold / or =", name);
    const char *since = OWN_FLAGS(invocation)->since;
    if (since && !time_parse(slice_of(since), time_now_ns(), &exporting->since_ns))
        return FAIL(STATUS_USAGE, "--since: '%s' is not a date, or an age such as 2d", since);
    return STATUS_OK;
}

static void summarize(struct invocation *invocation, const struct exporting *done)
{
    struct output *output = invocation->output;
    if (invocation->flags.json) {
        struct json_writer json = json_begin(output);
        json_put_unsigned(&json, "profiles", done->profiles);
        json_put_unsigned(&json, "rows", done->rows);
        json_put_unsigned(&json, "measurements", done->measurements);
        json_put_unsigned(&json, "files", done->files);
        json_end(&json);
    } else {
        output_format(output,
                      "exported %" PRIu64 " profile%s as %" PRIu64 " row%s, and %" PRIu64
                      " measurement%s, in %" PRIu64 " file%s\n",
                      done->profiles, plural(done->profiles), done->rows, plural(done->rows),
                      done->measurements, plural(done->measurements), done->files,
                      plural(done->files));
    }
}

static enum status run(struct invocation *invocation)
{
    struct exporting exporting;
    TRY(exporting_from_flags(invocation, &exporting));
    SCOPED(store_close) struct store store = {0};
    TRY(store_open(&store, invocation->operands.items[0]));
    TRY(store_load(&store, NULL));
    if (!exporting.name)
        TRY(arena_format(&invocation->arena, &exporting.name, "store-%016" PRIx64,
                         store.manifest.identity));
    TRY(store_export(&store, &exporting));
    terminal_clear_progress();
    summarize(invocation, &exporting);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Exporting",
    {"output", 'o', "DIR", "the folder to fill; many stores can share one", SHARED(output)},
    {"since", 0, "T", "only the day of T and later ones", OWN(since)},
    {"name", 0, "NAME", "name the files NAME.parquet (default: after the store's identity)",
     OWN(name)});

const struct command db_export_command = {
    .name = "db export",
    .operands = "STORE",
    .summary = "write a store's samples and results as Parquet, for SQL",
    .description = "Writes DIR/date=DAY/NAME.parquet, with a row for each sample and type, and the "
                   "benchmarks and allocation metrics likewise under DIR/_measurements. "
                   "Exporting again replaces this store's files, and leaves other stores' alone.",
    .groups = GROUPS(&own_flags),
    .examples = EXAMPLES({"profctl db export profiles -o export", "export it all"}),
    .operands_min = 1,
    .operands_max = 1,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
