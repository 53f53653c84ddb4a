/* Choosing a format from the table: by name, by extension, and by content. */
#include "base/suggest.h"
#include "formats/table.h"
#include "io/shortage.h"
#include "read/harness/harness.h"

enum {
    PROBE_BYTES = 64 * 1024,
    TEXT_PROOF_BYTES = 64,
};

static bool is_able(const struct format *format, bool is_writer)
{
    return is_writer ? format->write != NULL : format->read != NULL;
}

static enum status find_named(const char *name, bool is_writer, const struct format **format)
{
    const char *flag = is_writer ? "--to" : "--from";
    for (const struct format *row = formats; row < formats + format_count; row++) {
        if (strcmp(row->name, name) != 0)
            continue;
        *format = row;
        return is_able(row, is_writer)
                   ? STATUS_OK
                   : FAIL(STATUS_USAGE, "%s: the format %s cannot be %s; see `profctl formats`",
                          flag, name, is_writer ? "written" : "read");
    }
    struct suggestion suggestion = {.word = slice_of(name)};
    for (const struct format *row = formats; row < formats + format_count; row++)
        if (is_able(row, is_writer))
            suggestion_offer(&suggestion, row->name);
    return FAIL(STATUS_USAGE, "%s: unknown format '%s'; %s", flag, name,
                suggestion_text(&suggestion, "", "see `profctl formats`"));
}

enum status format_find_reader(const char *name, const struct format **format)
{
    return find_named(name, false, format);
}

enum status format_find_writer(const char *name, const char *path, const struct format **format)
{
    for (const struct format *row = formats; row < formats + format_count; row++) {
        struct slice extensions = slice_of(row->extensions);
        for (struct slice extension; slice_take_until(&extensions, ' ', &extension);) {
            /* --to takes an extension too: "jsonl" for ".jsonl". */
            struct slice given = slice_of(name ? name : path);
            struct slice tail =
                slice_skip(given, given.length - MIN(given.length, extension.length));
            if (name ? slice_equal(given, slice_skip(extension, 1))
                     : slice_equal(tail, extension)) {
                *format = row;
                return STATUS_OK;
            }
        }
    }
    if (name)
        return find_named(name, true, format);
    return FAIL(STATUS_USAGE,
                "%s: the name does not tell the format; give --to FORMAT, or see `profctl formats`",
                path);
}

/* Plain bytes that need no decoding, and no closing. */
static struct input input_over(const char *path, struct slice bytes)
{
    return (struct input){
        .path = path, .size_bytes = bytes.length, .descriptor = -1, .memory = bytes.data};
}

static const struct format *first_claim(const struct probe *probe, bool is_fallback)
{
    for (const struct format *row = formats; row < formats + format_count; row++)
        if (row->is_fallback == is_fallback && row->detect && row->detect(probe))
            return row;
    return NULL;
}

/* A document's telling keys may come anywhere, so it is followed until a format claims it. */
static enum status extend_outline(struct arena *scratch, struct probe *probe)
{
    struct input *input = probe->input;
    char *block;
    TRY(ARENA_NEW(scratch, block, PROBE_BYTES));
    uint64_t offset = probe->bytes.length;
    for (uint32_t judged_count = UINT32_MAX; offset < input->size_bytes && !probe->outline.is_done;
         offset += PROBE_BYTES) {
        if (judged_count != probe->outline.paths.texts.count && first_claim(probe, false))
            break;
        judged_count = probe->outline.paths.texts.count;
        size_t length = MIN(input->size_bytes - offset, PROBE_BYTES);
        TRY(input_read(input, offset, block, length));
        TRY(json_outline_add(scratch, &probe->outline, (struct slice){block, length}));
    }
    return shortage_take();
}

enum status probe_input(struct arena *scratch, struct input *input, struct probe *probe)
{
    size_t length = MIN(input->size_bytes, PROBE_BYTES);
    char *bytes;
    TRY(ARENA_NEW(scratch, bytes, length));
    TRY(input_read(input, 0, bytes, length));
    *probe = (struct probe){.bytes = {bytes, length}, .input = input};
    struct input head = input_over(input->path, probe->bytes);
    TRY(text_load(scratch, &head, NULL, &probe->text));
    TRY(json_outline_add(scratch, &probe->outline, probe->text));
    return length < input->size_bytes && !probe->outline.is_done ? extend_outline(scratch, probe)
                                                                 : STATUS_OK;
}

enum status format_detect_harness(const struct probe *probe, bool is_probe_enough,
                                  const struct format **format)
{
    *format = NULL;
    if (memchr(probe->bytes.data, '\0', MIN(probe->bytes.length, TEXT_PROOF_BYTES)))
        return STATUS_OK;
    struct input head = input_over(probe->input->path, probe->bytes);
    const char *name;
    TRY(harness_identify(is_probe_enough ? &head : probe->input, &name));
    return name ? format_find_reader(name, format) : STATUS_OK;
}

enum status format_detect(const struct probe *probe, bool allows_fallback,
                          const struct format **format)
{
    *format = first_claim(probe, false);
    TRY(shortage_take());
    if (*format)
        return STATUS_OK;
    /* The reader of JSONL finds a harness's output that comes after the probe. */
    const struct format *fallback = allows_fallback ? first_claim(probe, true) : NULL;
    TRY(format_detect_harness(probe, fallback != NULL, format));
    *format = *format ? *format : fallback;
    return STATUS_OK;
}

const struct format *format_detect_directory(const char *path)
{
    for (const struct format *row = formats; row < formats + format_count; row++)
        if (row->detect_directory && row->detect_directory(path))
            return row;
    return NULL;
}
