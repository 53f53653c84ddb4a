/* XML, fed in pieces to expat, which is loaded when it is first needed. Only elements and their
 * attributes are reported. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Set the first three, and zero the rest. A handler's failure ends the feeding. */
struct xml {
    /* `attributes` are names and values in turn, up to a null. */
    enum status (*open_element)(void *context, const char *name, const char **attributes);
    enum status (*close_element)(void *context, const char *name);
    void *context;
    uint32_t depth;
    bool is_whole;     /* the root element has closed */
    const char *fault; /* why the text is not XML; nothing is read after it */
    enum status status;
    struct XML_ParserStruct *parser;
};

/* The text is UTF-8. A null `text.data` says that no more follows. */
enum status xml_feed(struct xml *xml, struct slice text);
void xml_deinit(struct xml *xml);
/* Empty when there is none. */
struct slice xml_attribute(const char **attributes, const char *name);
