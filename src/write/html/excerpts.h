/* For --embed-source: the lines that `report --list` would show for each function, in any of the
 * sample types. */
#pragma once

#include "codec/json_write.h"
#include "write/writer.h"

/* Each excerpt is a JSON object, and lives in `writing->scratch`. Warns of a file that is not the
 * one that was compiled. */
enum status excerpts_find(struct strings *excerpts, const struct writing *writing);
/* Adds "sources" to an open object. */
void excerpts_put(const struct strings *excerpts, struct json_writer *json);
