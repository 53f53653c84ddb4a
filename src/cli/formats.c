#include "cli/command.h"
#include "codec/json_write.h"
#include "formats/table.h"
#include "io/file.h"
#include "io/shortage.h"

static void put_json(struct output *output)
{
    struct json_writer json = json_begin(output);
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
    json_end(&json);
}

/* `rivals` are the other formats whose own test accepts the file: there should be none. */
static enum status identify_file(struct arena *arena, struct input *input,
                                 const struct format **format, text_array *rivals)
{
    struct probe probe;
    TRY(probe_input(arena, input, &probe));
    TRY(format_detect(&probe, true, format));
    for (const struct format *row = formats; row < formats + format_count; row++)
        if (row != *format && row->detect && !row->is_fallback && row->detect(&probe))
            TRY(ARRAY_PUSH(arena, *rivals, row->name));
    const struct format *harness;
    TRY(format_detect_harness(&probe, true, &harness));
    return harness && harness != *format ? ARRAY_PUSH(arena, *rivals, harness->name) : STATUS_OK;
}

static enum status identify(struct invocation *invocation, struct arena *arena, const char *path,
                            struct json_writer *json)
{
    const struct format *format = NULL;
    text_array rivals = {0};
    if (is_directory(path)) {
        format = format_detect_directory(path);
    } else {
        SCRATCH_INPUT(input);
        TRY(input_open(&input, path, invocation->diagnostics));
        TRY(identify_file(arena, &input, &format, &rivals));
    }
    TRY(shortage_take());
    if (!invocation->flags.json) {
        output_format(json->output, "%s\t", format ? format->name : "unknown");
        output_printable(json->output, slice_of(path));
        output_char(json->output, '\n');
        return STATUS_OK;
    }
    json_open(json, NULL, '{');
    json_put_text(json, "path", path);
    json_put_text(json, "format", format ? format->name : "unknown");
    json_open(json, "rivals", '[');
    ARRAY_EACH (name, rivals)
        json_put_text(json, NULL, *name);
    json_close(json, ']');
    json_close(json, '}');
    return STATUS_OK;
}

static enum status identify_operands(struct invocation *invocation)
{
    bool is_json = invocation->flags.json;
    struct json_writer json = {.output = invocation->output};
    output_text(json.output, is_json ? "{\"files\":[" : "");
    ARRAY_EACH (path, invocation->operands) {
        SCRATCH_ARENA(scratch);
        TRY(identify(invocation, &scratch, *path, &json));
    }
    output_text(json.output, is_json ? "]}\n" : "");
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    if (invocation->operands.count > 0)
        return identify_operands(invocation);
    if (invocation->flags.json) {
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
    .operands = "[FILE...]",
    .operands_max = OPERANDS_ANY,
    .summary = "list the formats that can be read and written",
    .description = "Lists the names that --from and --to take, and the extensions that -o knows.\n"
                   "With files, says which format each is in.",
    .examples = EXAMPLES({"profctl formats", "list them"},
                         {"profctl formats run/*", "see what profctl makes of each file"}),
    .run = run,
};
