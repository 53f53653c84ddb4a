#include "codec/csv.h"

/* The length of the quoted field at the front of `text`, or 0. */
static size_t quoted_length(struct slice text, char separator)
{
    size_t start = 0;
    while (start < text.length && text.data[start] == ' ' && separator != ' ')
        start++;
    if (!slice_starts_with(slice_skip(text, start), "\""))
        return 0;
    for (size_t at = start + 1; at < text.length; at++) {
        if (text.data[at] != '"')
            continue;
        if (++at == text.length || text.data[at] == separator)
            return at;
        if (text.data[at] != '"')
            break;
    }
    return 0;
}

bool csv_split(struct slice line, char separator, struct csv_record *record)
{
    for (record->count = 0; record->count < CSV_FIELDS_MAX;) {
        size_t length = quoted_length(line, separator);
        while (length < line.length && line.data[length] != separator)
            length++;
        record->fields[record->count++] = slice_head(line, length);
        if (length == line.length)
            return true;
        line = slice_skip(line, length + 1);
    }
    record->count = 0;
    return false;
}

void csv_join(struct csv_record *record, size_t at, size_t extra)
{
    struct slice *fields = record->fields;
    fields[at] =
        slice_between(fields[at].data, fields[at + extra].data + fields[at + extra].length);
    record->count -= extra;
    memmove(fields + at + 1, fields + at + 1 + extra, (record->count - at - 1) * sizeof *fields);
}

struct slice csv_bare(struct slice field)
{
    field = slice_trim(field);
    bool is_quoted = field.length > 0 && quoted_length(field, '\0') == field.length;
    return is_quoted ? (struct slice){field.data + 1, field.length - 2} : field;
}

enum status csv_text(struct arena *arena, struct slice field, struct slice *text)
{
    struct slice bare = *text = csv_bare(field);
    if (bare.length == slice_trim(field).length || !slice_contains(bare, "\""))
        return STATUS_OK;
    char *copy;
    TRY(ARENA_NEW(arena, copy, bare.length));
    *text = (struct slice){copy, 0};
    for (size_t at = 0; at < bare.length; at += bare.data[at] == '"' ? 2 : 1)
        copy[text->length++] = bare.data[at];
    return STATUS_OK;
}

static int folded_letter(char c)
{
    return c == '_' ? ' ' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_alike(const char *text, const char *word, size_t length)
{
    while (length > 0 && folded_letter(*text) == folded_letter(*word))
        text++, word++, length--;
    return length == 0;
}

bool csv_is(struct slice field, const char *word)
{
    field = slice_trim(csv_bare(field));
    return field.length == strlen(word) && starts_alike(field.data, word, field.length);
}

static bool splits_into(struct slice line, char separator, const char *const *columns)
{
    struct csv_record header;
    if (separator == ' ' || !csv_split(line, separator, &header))
        return false;
    while (*columns && csv_column(&header, *columns) < header.count)
        columns++;
    return !*columns;
}

/* A writer may be given any separator, so it is what stands beside a known column. */
char csv_header_separator(struct slice line, const char *const *columns)
{
    size_t length = strlen(columns[0]), at = 0;
    while (at + length <= line.length && ((line.data[at] | 0x20) != (columns[0][0] | 0x20) ||
                                          !starts_alike(line.data + at, columns[0], length)))
        at++;
    if (at + length > line.length)
        return 0;
    size_t after = at + length;
    while (after < line.length && (line.data[after] == '"' || line.data[after] == ' '))
        after++;
    while (at > 0 && (line.data[at - 1] == '"' || line.data[at - 1] == ' '))
        at--;
    if (after == line.length && at == 0)
        return 0;
    char separator = line.data[after < line.length ? after : at - 1];
    return splits_into(line, separator, columns) ? separator : (char)0;
}

size_t csv_column(const struct csv_record *header, const char *name)
{
    size_t at = 0;
    while (at < header->count && !csv_is(header->fields[at], name))
        at++;
    return at;
}

struct slice csv_field(const struct csv_record *header, const struct csv_record *record,
                       const char *name)
{
    size_t at = csv_column(header, name);
    return at < header->count && at < record->count ? record->fields[at] : SLICE("");
}

struct slice csv_cell(const struct csv_record *header, const struct csv_record *record,
                      const char *name)
{
    return slice_trim(csv_bare(csv_field(header, record, name)));
}

enum status csv_keep_header(struct arena *arena, struct slice line, char separator,
                            struct csv_record **header)
{
    if (!*header)
        TRY(ARENA_NEW(arena, *header, 1));
    TRY(arena_copy(arena, line, &line));
    csv_split(line, separator, *header);
    while ((*header)->count > 0 && csv_is((*header)->fields[(*header)->count - 1], ""))
        (*header)->count--;
    return STATUS_OK;
}

static size_t take_digits(struct slice *text)
{
    size_t count = 0;
    while (count < text->length && is_digit(text->data[count]))
        count++;
    *text = slice_skip(*text, count);
    return count;
}

/* What groups digits, and is never a decimal mark: a blank, which may be no-break or thin, or an
 * apostrophe. Null when `text` starts with none. */
static const char *group_sign_at(struct slice text)
{
    static const char *const signs[] = {" ", "\xc2\xa0",    "\xe2\x80\xaf", "\xe2\x80\x89",
                                        "'", "\xe2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (slice_starts_with(text, signs[i]))
            return signs[i];
    return NULL;
}

static bool has_group_sign(struct slice number)
{
    slice_take(&number, "-");
    return take_digits(&number) > 0 && number.length > 3 && group_sign_at(number);
}

static bool is_number_with(struct slice text, char mark)
{
    slice_take(&text, "-");
    bool may_group = !slice_starts_with(text, "0");
    size_t leading = take_digits(&text);
    const char *sign = group_sign_at(text);
    sign = sign ? sign : mark == '.' ? "," : ".";
    while (may_group && leading <= 3 && slice_take(&text, sign))
        if (take_digits(&text) != 3)
            return false;
    if (slice_take(&text, mark == '.' ? "." : ",") && take_digits(&text) == 0)
        return false;
    if (slice_take(&text, "e") || slice_take(&text, "E")) {
        text = slice_skip(text, slice_starts_with(text, "+") || slice_starts_with(text, "-"));
        take_digits(&text);
    }
    return leading > 0 && text.length == 0;
}

char csv_decimal_mark(struct slice field)
{
    field = slice_trim(csv_bare(field));
    if (!slice_contains(field, ".") && !slice_contains(field, ","))
        return 0;
    bool has_point = is_number_with(field, '.'), has_comma = is_number_with(field, ',');
    return (char)(has_point && has_comma ? '?' : has_point ? '.' : has_comma ? ',' : 0);
}

enum status csv_plain_number(struct arena *arena, char mark, struct slice *field)
{
    struct slice number = slice_trim(csv_bare(*field));
    if ((mark == '.' && !slice_contains(number, ",") && !has_group_sign(number)) ||
        !is_number_with(number, mark))
        return STATUS_OK;
    char *plain;
    TRY(ARENA_NEW(arena, plain, number.length));
    *field = (struct slice){plain, 0};
    for (const char *at = number.data; at < number.data + number.length; at++)
        if (*at == mark || is_digit(*at) || strchr("+-eE", *at))
            plain[field->length++] = (char)(*at == mark ? '.' : *at);
    return STATUS_OK;
}
