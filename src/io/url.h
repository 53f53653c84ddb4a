/* URLs as inputs. A URL may hold a password or a token, so the command line swaps it at once for a
 * name without them. Only this file keeps the URL itself, and no message or output can show it. */
#pragma once

#include "base/array.h"
#include "io/spool.h"

/* Borrowed for the rest of the process. */
struct url_options {
    text_array headers;
    const char *ca_file;
    uint64_t timeout_s; /* beyond what the URL's `seconds` asks for; 0 for no limit */
};

void url_configure(struct url_options given);
/* When `*argument` is a URL, makes it the name that stands for that. `arena` must outlast every
 * use of the name. */
enum status url_conceal(struct arena *arena, const char **argument);
bool url_is_name(const char *path);
/* A producer for spool_replace(), for an input whose path is such a name. */
enum status url_download(struct input *input, struct spool *spool);
