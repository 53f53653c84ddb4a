#include "write/causal.h"

#include <inttypes.h>

#include "codec/json_write.h"

enum {
    TRUSTED_STEPS_MIN = 5
};

static uint32_t shown_count(const struct causal_profile *profile, uint64_t row_limit)
{
    return (uint32_t)MIN(profile->lines.count, row_limit ? row_limit : UINT32_MAX);
}

void causal_write_text(struct output *output, const struct causal_profile *profile,
                       uint64_t row_limit)
{
    output_format(output,
                  "%" PRIu64 " experiment%s; slope is the program's speed-up for each 1%% of the "
                  "line's\n%7s %8s %6s %11s  line (progress point)\n",
                  profile->experiment_count, profile->experiment_count == 1 ? "" : "s", "slope",
                  "best", "at", "experiments");
    for (uint32_t i = 0; i < shown_count(profile, row_limit); i++) {
        const struct causal_line *line = &profile->lines.items[i];
        output_format(output, "%+7.2f %+7.1f%% %5.0f%% %11u  ", line->slope,
                      line->best.program_speedup * 100, line->best.line_speedup * 100,
                      line->experiment_count);
        output_printable(output, line->location);
        output_text(output, " (");
        output_printable(output, line->point);
        output_text(output,
                    line->steps.count < TRUSTED_STEPS_MIN ? "), few speed-ups tried\n" : ")\n");
    }
}

void causal_write_json(struct output *output, const struct causal_profile *profile,
                       uint64_t row_limit)
{
    struct json_writer json = {.output = output};
    json_open(&json, NULL, '{');
    json_put_unsigned(&json, "experiments", profile->experiment_count);
    json_open(&json, "rows", '[');
    for (uint32_t i = 0; i < shown_count(profile, row_limit); i++) {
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
    json_close(&json, '}');
    output_char(output, '\n');
}
