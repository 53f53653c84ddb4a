/* The shell of every HTML page that profctl writes: one file that needs no network, in light and
 * dark. It is a header, html/page.css and html/page.js, around one panel. */
#pragma once

#include "codec/json_write.h"

/* What is particular to a page. Its last script calls `page.panel(ID, start)`; see html/page.js.
 * Embed the files from a build.cmake. */
struct panel {
    const char *id;
    const char *title;
    const char *markup, *style; /* each may be null */
    const char *const *scripts; /* ends in null */
    /* Writes the one JSON object or array that `start` is given. */
    enum status (*put_data)(void *context, struct json_writer *json);
};

enum status page_write(struct output *output, struct arena *scratch, struct slice title,
                       const struct panel *panel, void *context);

/* Turns a large document into a JSON string that holds its gzip in base 64, which page.js undoes.
 * page_write() does this itself; a panel that must know its size does it first. */
enum status page_pack(struct arena *arena, struct slice *json);
