#include "write/frames.h"

#include "base/path.h"
#include "codec/json_write.h"

static void write_address(struct output *output, const struct frames_style *style, uint64_t address)
{
    char text[] = "0x0000000000000000";
    size_t length = 2 + 2 * (address > UINT32_MAX ? 8U : style->address_bytes);
    for (size_t i = length; address != 0; address >>= 4)
        text[--i] = "0123456789abcdef"[address & 15];
    output_bytes(output, text, length);
    output_slice(output, style->is_pretty ? SLICE(": ") : SLICE("\n"));
}

static void write_name(struct output *output, struct slice name)
{
    output_printable(output, name.length > 0 ? name : SLICE("??"));
}

static void write_frame(struct output *output, const struct frames_style *style,
                        const struct source_frame *frame, uint32_t discriminator)
{
    if (style->shows_functions) {
        write_name(output, frame->function);
        if (style->is_pretty)
            output_text(output, " at ");
        else
            output_char(output, '\n');
    }
    write_name(output, style->shows_base_names ? path_base(frame->file) : frame->file);
    output_char(output, ':');
    if (frame->line == 0)
        output_char(output, '?');
    else
        output_unsigned(output, (uint32_t)frame->line);
    if (frame->line != 0 && discriminator != 0) {
        output_text(output, " (discriminator ");
        output_unsigned(output, discriminator);
        output_char(output, ')');
    }
    output_char(output, '\n');
}

void write_frames_text(struct output *output, const struct frames_style *style, uint64_t address,
                       const struct resolution *found)
{
    if (style->shows_address)
        write_address(output, style, address);
    if (found->frame_count == 0) {
        if (style->shows_functions)
            output_text(output, style->is_pretty ? "?? " : "??\n");
        output_text(output, "??:0\n");
    }
    for (size_t i = 0; i < found->frame_count && (i == 0 || style->shows_inlines); i++) {
        if (i > 0 && style->is_pretty)
            output_text(output, " (inlined by) ");
        /* addr2line repeats the innermost line's discriminator for its callers. */
        write_frame(output, style, &found->frames[i], found->discriminator);
    }
}

void write_frames_json(struct output *output, uint64_t address, const struct resolution *found,
                       const char *reason)
{
    struct json_writer json = json_begin(output);
    json_put_address(&json, "address", address);
    json_open(&json, "frames", '[');
    for (size_t i = 0; i < found->frame_count; i++) {
        const struct source_frame *frame = &found->frames[i];
        json_open(&json, NULL, '{');
        json_put_string(&json, "function", frame->function);
        json_put_string(&json, "linkage_name",
                        frame->linkage_name.length > 0 ? frame->linkage_name : frame->function);
        json_put_string(&json, "file", frame->file);
        json_put_unsigned(&json, "line", (uint32_t)frame->line);
        json_put_unsigned(&json, "column", (uint32_t)frame->column);
        json_put_bool(&json, "inlined", i + 1 < found->frame_count);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_put_nonempty(&json, "reason", slice_of(reason));
    json_end(&json);
}
