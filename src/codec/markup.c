#include "codec/markup.h"

#include "base/utf8.h"

/* Null when the character stands for itself. It is empty when it is not UTF-8. */
static const char *replacement_of(struct slice character)
{
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;",   ['"'] = "&quot;",
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;", ['\''] = "&#39;",
    };
    if (character.length == 1 && entities[(uint8_t)character.data[0]])
        return entities[(uint8_t)character.data[0]];
    /* XML allows DEL and the C1 controls, but a terminal may be reading. */
    const uint8_t *bytes = (const uint8_t *)character.data;
    bool is_forbidden = character.length == 0 || bytes[0] < ' ' || bytes[0] == 0x7f ||
                        (bytes[0] == 0xc2 && bytes[1] < 0xa0) ||
                        slice_is(character, "\xef\xbf\xbe") || slice_is(character, "\xef\xbf\xbf");
    return is_forbidden ? "\xef\xbf\xbd" : NULL;
}

void markup_put_text(struct output *output, struct slice text)
{
    while (text.length > 0) {
        struct slice character = slice_head(text, utf8_character_length(text));
        const char *replacement = replacement_of(character);
        output_slice(output, replacement ? slice_of(replacement) : character);
        text = slice_skip(text, MAX(character.length, 1));
    }
}

void markup_put_script_json(struct output *output, struct slice json)
{
    /* JSON has '<' only inside strings, where an escape means the same. */
    for (bool has_more = true; has_more;) {
        struct slice before;
        has_more = slice_cut(json, '<', &before, &json);
        output_slice(output, before);
        output_text(output, has_more ? "\\u003c" : "");
    }
}
