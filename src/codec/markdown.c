#include "codec/markdown.h"

#include "base/utf8.h"

static bool is_alphanumeric(struct slice text, size_t at)
{
    return at < text.length && (is_digit(text.data[at]) ||
                                ((text.data[at] | 0x20) >= 'a' && (text.data[at] | 0x20) <= 'z'));
}

void markdown_put_text(struct output *output, struct slice text)
{
    for (size_t at = 0, length; at < text.length; at += MAX(length, 1)) {
        struct slice rest = slice_skip(text, at);
        char c = rest.data[0];
        length = utf8_character_length(rest);
        bool is_inside_word = is_alphanumeric(text, at - 1) && is_alphanumeric(text, at + 1);
        bool is_c1_control = length == 2 && c == '\xc2' && (unsigned char)rest.data[1] < 0xa0;
        if (length == 0) {
            output_text(output, "&#xfffd;");
        } else if ((unsigned char)c < ' ' || c == '\x7f' || is_c1_control) {
            output_char(output, ' ');
        } else if (c == '<' || c == '>' || c == '&') {
            output_text(output, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        } else {
            if (strchr("\\`*[]|~$", c) || (c == '_' && !is_inside_word))
                output_char(output, '\\');
            output_bytes(output, rest.data, length);
            /* Mentions and bare links are found after escapes are undone: only a gap stops them. */
            if (c == '@' || c == '#' || slice_starts_with(rest, "://"))
                output_text(output, "&#8203;");
        }
    }
}
