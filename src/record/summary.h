/* What `record` prints of a finished recording. `runs` is its record.jsonl, as it was read back. */
#pragma once

#include "codec/json_write.h"
#include "ingest/ingest.h"
#include "record/record.h"

void summary_put_json(struct json_writer *json, const struct record_options *options,
                      const struct recording *recording, const struct profctl_ingest *ingest,
                      const struct source *runs);
void summary_put_text(struct output *output, const struct record_options *options,
                      const struct recording *recording, const struct source *runs);
