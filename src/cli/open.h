/* --open shows a page in the user's browser. A command that writes one only lists `open_flags`:
 * main.c runs it through run_and_open(), so the command sees an ordinary -o. */
#pragma once

#include "cli/command.h"
#include "write/writer.h"

/* `page_flags` is --open and what else a profile's page takes. */
extern const struct flag_group open_flags, page_flags;

/* Runs the command. With --open and no -o, the output is a file in a new temporary directory, which
 * stays for the browser to read. */
enum status run_and_open(struct invocation *invocation);

/* Fills all but `source_directories`. */
enum status page_options_from_flags(struct invocation *invocation, struct page_options *options);
