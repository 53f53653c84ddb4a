#include "cli/command.h"
#include "codec/json_write.h"
#include "record/survey.h"
#include "write/grid.h"

static void put_json(struct output *output, const finding_array *findings)
{
    struct json_writer json = json_begin(output);
    json_open(&json, "checks", '[');
    ARRAY_EACH (finding, *findings) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "name", finding->name);
        json_put_bool(&json, "ok", finding->is_ok);
        json_put_text(&json, "message", finding->message);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static enum status run(struct invocation *invocation)
{
    finding_array findings = {0};
    TRY(survey_machine(&invocation->arena, &findings));
    if (invocation->flags.json) {
        put_json(invocation->output, &findings);
        return STATUS_OK;
    }
    struct grid grid = {.arena = &invocation->arena, .alignment = "lll"};
    TRY(grid_format(&grid, "works\tcheck\tmeaning"));
    ARRAY_EACH (finding, findings)
        TRY(grid_format(&grid, "%s\t%s\t%s", finding->is_ok ? "yes" : "no", finding->name,
                        finding->message));
    grid_write(invocation->output, &grid, false);
    return STATUS_OK;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "say what works on this machine, and how to mend what does not",
    .description =
        "Tries the kernel's features, the programs and the libraries that some commands need.\n"
        "It changes nothing, and exits with 0 whatever it finds.",
    .examples = EXAMPLES({"profctl doctor", "see what works here"},
                         {"profctl doctor --json", "the same, for a script or a bug report"}),
    .run = run,
};
