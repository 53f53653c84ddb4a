#include "write/holders.h"

#include "symbolize/short_name.h"
#include "write/words.h"

enum {
    SHOWN_FRAMES_MAX = 12,
    NAME_COLUMNS = 100,
};

static void put_amount(struct output *output, const struct holders *holders, int64_t value)
{
    bool is_count = holders->metric == METRIC_ALLOCATIONS;
    output_text(output, "      ");
    output_signed(output, value);
    output_text(output, is_count ? " allocation" : " byte");
    output_text(output, plural((uint64_t)value));
}

/* What calls main is the same in every program. */
static enum status put_stack(struct output *output, struct arena *scratch,
                             const struct holder *holder)
{
    for (uint32_t i = 0; i < holder->frames.count; i++) {
        const struct holder_frame *frame = &holder->frames.items[i];
        struct slice name;
        if (i == SHOWN_FRAMES_MAX) {
            output_format(output, "        and %u more\n", holder->frames.count - i);
            break;
        }
        TRY(fit_name(scratch, frame->function, NAME_COLUMNS, &name));
        output_text(output, "        ");
        output_printable(output, name);
        output_text(output, frame->file.length > 0 ? "  " : "");
        output_printable(output, frame->file);
        if (frame->file.length > 0 && frame->line > 0)
            output_format(output, ":%d", frame->line);
        output_char(output, '\n');
        if (slice_is(name, "main"))
            break;
    }
    return STATUS_OK;
}

enum status holders_write_text(struct output *output, struct arena *scratch,
                               const struct holders *holders)
{
    if (!holders)
        return STATUS_OK;
    ARRAY_EACH (holder, holders->stacks) {
        put_amount(output, holders, holder->value);
        output_text(output, " from\n");
        TRY(put_stack(output, scratch, holder));
    }
    if (holders->other_count == 0)
        return STATUS_OK;
    put_amount(output, holders, holders->other_value);
    output_format(output, " from %u more; `report --sample-type %s --traces` shows all\n",
                  holders->other_count, allocation_metric_sample_type(holders->metric));
    return STATUS_OK;
}

void holders_put_json(struct json_writer *json, const struct holders *holders)
{
    if (!holders)
        return;
    json_open(json, "stacks", '[');
    ARRAY_EACH (holder, holders->stacks) {
        json_open(json, NULL, '{');
        json_put_signed(json, "value", holder->value);
        json_open(json, "stack", '[');
        ARRAY_EACH (frame, holder->frames) {
            json_open(json, NULL, '{');
            json_put_string(json, "function", frame->function);
            json_put_nonempty(json, "file", frame->file);
            if (frame->line > 0)
                json_put_signed(json, "line", frame->line);
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}
