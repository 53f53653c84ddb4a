/* The frames at one address, as GNU addr2line prints them or as a line of JSON. */
#pragma once

#include "io/output.h"
#include "symbolize/binary.h"

/* addr2line's flags. */
struct frames_style {
    bool shows_address, shows_functions, shows_inlines, is_pretty, shows_base_names;
    uint8_t address_bytes;
};

void write_frames_text(struct output *output, const struct frames_style *style, uint64_t address,
                       const struct resolution *found);
void write_frames_json(struct output *output, uint64_t address, const struct resolution *found,
                       const char *reason);
