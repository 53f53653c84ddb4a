/* `report --events`. */
#pragma once

#include "analyze/events.h"
#include "io/output.h"

/* `limit` bounds the rows of processes, threads and descriptors; 0 shows all. */
enum status events_write_text(struct output *output, const struct event_summary *summary,
                              uint64_t limit);
void events_write_json(struct output *output, const struct event_summary *summary, uint64_t limit);

/* An opcode's name, or its number. Returned by value. */
struct opcode_text {
    char text[24];
};

struct opcode_text format_opcode(unsigned opcode);
