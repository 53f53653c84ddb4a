/* Writes compact JSON and keeps track of the commas. Allocates nothing. */
#pragma once

#include "base/units.h"
#include "io/output.h"

/* Set `output` and zero the rest. In each call `key` is one of our own names, which needs no
 * escapes; it is null in an array, at the top, and after json_put_key(). */
struct json_writer {
    struct output *output;
    bool needs_comma;
};

/* Opens the object that is a whole document or line, and closes it with a line end. */
struct json_writer json_begin(struct output *output);
void json_end(struct json_writer *writer);
/* `bracket` is '{' or '[', and '}' or ']'. */
void json_open(struct json_writer *writer, const char *key, char bracket);
void json_close(struct json_writer *writer, char bracket);
/* A key that is users' text. */
void json_put_key(struct json_writer *writer, struct slice key);

/* Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(struct json_writer *writer, const char *key, struct slice text);
void json_put_text(struct json_writer *writer, const char *key, const char *text);
/* Leaves the member out when `text` is empty. */
void json_put_nonempty(struct json_writer *writer, const char *key, struct slice text);
void json_put_unsigned(struct json_writer *writer, const char *key, uint64_t value);
void json_put_signed(struct json_writer *writer, const char *key, int64_t value);
/* What is not finite becomes null. */
void json_put_double(struct json_writer *writer, const char *key, double value);
void json_put_number(struct json_writer *writer, const char *key, struct number value);
/* As "0x1139". */
void json_put_address(struct json_writer *writer, const char *key, uint64_t value);
void json_put_bool(struct json_writer *writer, const char *key, bool value);
void json_put_null(struct json_writer *writer, const char *key);
