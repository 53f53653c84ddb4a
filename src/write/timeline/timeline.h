/* The panel of the HTML page that shows each process's events over time. */
#pragma once

#include "write/page.h"

/* Its context is the `struct writing`. Without a trace it is left out. */
extern const struct panel timeline_panel;
