/* Users' text inside XML, SVG and HTML. */
#pragma once

#include "io/output.h"

/* For an element's content or a quoted attribute. What XML cannot hold (most control characters,
 * broken UTF-8) becomes U+FFFD. */
void markup_put_text(struct output *output, struct slice text);

/* A JSON document as the content of an HTML script element, which nothing in it can then end. */
void markup_put_script_json(struct output *output, struct slice json);
