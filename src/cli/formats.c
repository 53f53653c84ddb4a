#include "cli/command.h"
#include "codec/json_write.h"
#include "formats/table.h"

static void put_json(struct output *output)
{
    struct json_writer json = {.output = output};
    json_open(&json, NULL, '{');
    json_open(&json, "formats", '[');
    for (const struct format *format = formats; format < formats + format_count; format++) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "name", format->name);
        json_put_text(&json, "summary", format->summary);
        json_put_bool(&json, "read", format->read != NULL);
        json_put_bool(&json, "write", format->write != NULL);
        json_open(&json, "extensions", '[');
        struct slice extensions = slice_of(format->extensions);
        for (struct slice extension; slice_take_until(&extensions, ' ', &extension);)
            json_put_string(&json, NULL, extension);
        json_close(&json, ']');
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    output_char(output, '\n');
}

static enum status run(struct invocation *invocation)
{
    if (flag_given(invocation, "json")) {
        put_json(invocation->output);
        return STATUS_OK;
    }
    for (const struct format *format = formats; format < formats + format_count; format++) {
        const char *use = !format->write ? "read" : format->read ? "read, write" : "write";
        output_format(invocation->output, "%-18s %-12s %s", format->name, use, format->summary);
        if (format->extensions)
            output_format(invocation->output, " (%s)", format->extensions);
        output_char(invocation->output, '\n');
    }
    return STATUS_OK;
}

const struct command formats_command = {
    .name = "formats",
    .operands = "",
    .summary = "list the formats that can be read and written",
    .description = "Lists the names that --from and --to take, and the extensions that -o knows.",
    .examples = (const struct example[]){{"profctl formats", "list them"}, {0}},
    .run = run,
};
