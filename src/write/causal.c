#include "write/causal.h"

#include <inttypes.h>

#include "codec/json_write.h"
#include "write/grid.h"
#include "write/words.h"

enum {
    TRUSTED_STEPS_MIN = 5
};

enum status causal_write_text(struct output *output, const struct causal_profile *profile,
                              uint64_t row_limit)
{
    SCRATCH_ARENA(scratch);
    struct grid grid = {&scratch, "rrrrl"};
    TRY(grid_format(&grid, "slope\tbest\tat\texperiments\tline (progress point)"));
    for (uint32_t i = 0; i < rows_within(profile->lines.count, row_limit); i++) {
        const struct causal_line *line = &profile->lines.items[i];
        TRY(grid_format(&grid, "%+.2f\t%+.1f%%\t%.0f%%\t%u\t%.*s (%.*s)%s", line->slope,
                        line->best.program_speedup * 100, line->best.line_speedup * 100,
                        line->experiment_count, SLICE_FORMAT(line->location),
                        SLICE_FORMAT(line->point),
                        line->steps.count < TRUSTED_STEPS_MIN ? ", few speed-ups tried" : ""));
    }
    output_format(output,
                  "%" PRIu64
                  " experiment%s; slope is the program's speed-up for each 1%% of the line's\n",
                  profile->experiment_count, plural(profile->experiment_count));
    grid_write(output, &grid, false);
    return STATUS_OK;
}

enum status causal_write_json(struct output *output, const struct causal_profile *profile,
                              uint64_t row_limit)
{
    struct json_writer json = json_begin(output);
    json_put_unsigned(&json, "experiments", profile->experiment_count);
    json_open(&json, "rows", '[');
    for (uint32_t i = 0; i < rows_within(profile->lines.count, row_limit); i++) {
        const struct causal_line *line = &profile->lines.items[i];
        json_open(&json, NULL, '{');
        json_put_string(&json, "name", line->location);
        json_put_string(&json, "point", line->point);
        json_put_unsigned(&json, "experiments", line->experiment_count);
        json_put_double(&json, "slope", line->slope);
        json_open(&json, "speedups", '[');
        ARRAY_EACH (step, line->steps) {
            json_open(&json, NULL, '{');
            json_put_double(&json, "line", step->line_speedup);
            json_put_double(&json, "program", step->program_speedup);
            json_close(&json, '}');
        }
        json_close(&json, ']');
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
    return STATUS_OK;
}
