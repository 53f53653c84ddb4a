#include "write/page.h"

#include "codec/markup.h"

extern const char page_css[], page_js[];

enum {
    /* Smaller data stays readable, and is there without waiting. */
    PLAIN_BYTES_MAX = 1 << 20
};

static void put_base64(struct output *output, struct slice bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.length; at += 3) {
        size_t count = MIN(bytes.length - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            output_char(output, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
}

enum status page_pack(struct arena *arena, struct slice *json)
{
    SCOPED(compressor_close) struct compressor compressor = {0};
    struct output packed;
    if (json->length <= PLAIN_BYTES_MAX || json->data[0] == '"')
        return STATUS_OK;
    TRY(compressor_open(&compressor, arena, COMPRESSION_GZIP, json->length));
    output_init_memory(&packed, arena);
    output_char(&packed, '"');
    put_base64(&packed, compressor_pack(&compressor, *json));
    output_char(&packed, '"');
    return output_contents(&packed, json);
}

static void put_element(struct output *output, const char *tag, const char *content)
{
    if (!content)
        return;
    output_format(output, "<%s>\n", tag);
    output_text(output, content);
    output_format(output, "</%s>\n", tag);
}

static void put_head(struct output *output, struct slice title)
{
    output_text(output,
                "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
                "<link rel=\"icon\" href=\"data:,\">\n<title>");
    markup_put_text(output, title);
    output_text(output, " - profctl</title>\n");
    put_element(output, "style", page_css);
}

static void put_header(struct output *output, struct slice title)
{
    output_text(output,
                "</head>\n<body>\n<header>\n"
                "<span class=\"logo\" aria-hidden=\"true\"><i></i><i></i><i></i></span><h1>");
    markup_put_text(output, title);
    output_text(output,
                "</h1>\n<span id=\"subtitle\"></span>\n"
                "<nav id=\"tabs\" class=\"choices\" aria-label=\"Views\" hidden></nav>\n"
                "<button id=\"theme\" title=\"Light or dark (t)\"></button>\n</header>\n"
                "<noscript>This page needs JavaScript.</noscript>\n"
                "<div id=\"tooltip\" role=\"tooltip\" hidden></div>\n"
                "<main aria-busy=\"true\">\n<p id=\"progress\" role=\"status\">Loading…</p>\n");
    put_element(output, "script", page_js);
}

static void put_panel(struct output *output, const struct panel *panel, struct slice data)
{
    output_format(output, "<section id=\"%s\" class=\"panel\" aria-label=\"%s\" hidden>\n",
                  panel->id, panel->title);
    output_text(output, panel->markup ? panel->markup : "");
    output_format(output, "</section>\n<script type=\"application/json\" id=\"%s-data\">",
                  panel->id);
    markup_put_script_json(output, data);
    output_text(output, "</script>\n");
    for (const char *const *script = panel->scripts; *script; script++)
        put_element(output, "script", *script);
}

enum status page_write(struct output *output, struct arena *scratch, struct slice title,
                       const struct panel *panel, void *context)
{
    struct output memory;
    struct slice data;
    output_init_memory(&memory, scratch);
    TRY(panel->put_data(context, &(struct json_writer){.output = &memory}));
    TRY(output_contents(&memory, &data));
    TRY(page_pack(scratch, &data));
    put_head(output, title);
    put_element(output, "style", panel->style);
    put_header(output, title);
    put_panel(output, panel, data);
    output_text(output, "</main>\n</body>\n</html>\n");
    return STATUS_OK;
}
