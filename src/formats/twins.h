/* A directory never counts one thing twice. */
#pragma once

#include "model/dataset.h"

/* Among the dataset's sources from `first` on, which are symbolized and share a directory, finds
 * the several forms of one recording or result. It keeps the richest, empties the others and names
 * them in a note. Profiles that may or may not be the same stay, with a warning. */
enum status twins_resolve(struct dataset *dataset, uint32_t first, struct diagnostics *diagnostics);

/* record.jsonl holds one sample of each run's printed results, so the last run's own are left out.
 * This holds inside a structured.jsonl too. */
enum status twins_prefer_runs(struct dataset *dataset, uint32_t first);
/* A structured.jsonl copies every row, so a console's echo of a result row is still in it. */
enum status twins_resolve_rows(struct dataset *dataset, uint32_t first);
