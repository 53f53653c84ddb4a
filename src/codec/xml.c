#include "codec/xml.h"

#include <expat.h>

#include "base/library.h"
#include "io/shortage.h"

static struct {
    LIBRARY_FUNCTION(XML_ParserCreate);
    LIBRARY_FUNCTION(XML_ParserFree);
    LIBRARY_FUNCTION(XML_SetUserData);
    LIBRARY_FUNCTION(XML_SetElementHandler);
    LIBRARY_FUNCTION(XML_Parse);
    LIBRARY_FUNCTION(XML_GetErrorCode);
    LIBRARY_FUNCTION(XML_ErrorString);
} expat;

static void on_open(void *context, const char *name, const char **attributes)
{
    struct xml *xml = context;
    xml->depth++;
    if (xml->status == STATUS_OK)
        xml->status = xml->open_element(xml->context, name, attributes);
}

static void on_close(void *context, const char *name)
{
    struct xml *xml = context;
    xml->is_whole = --xml->depth == 0;
    if (xml->status == STATUS_OK)
        xml->status = xml->close_element(xml->context, name);
}

static enum status create_parser(struct xml *xml)
{
    static const struct library_symbol symbols[] = {
        LIBRARY_SYMBOL(expat, XML_ParserCreate), LIBRARY_SYMBOL(expat, XML_ParserFree),
        LIBRARY_SYMBOL(expat, XML_SetUserData),  LIBRARY_SYMBOL(expat, XML_SetElementHandler),
        LIBRARY_SYMBOL(expat, XML_Parse),        LIBRARY_SYMBOL(expat, XML_GetErrorCode),
        LIBRARY_SYMBOL(expat, XML_ErrorString)};
    TRY(library_load(LIBRARY_EXPAT, symbols, COUNT_OF(symbols)));
    if (!(xml->parser = expat.XML_ParserCreate("UTF-8")))
        return fail_for_memory("expat");
    expat.XML_SetUserData(xml->parser, xml);
    expat.XML_SetElementHandler(xml->parser, on_open, on_close);
    return STATUS_OK;
}

enum status xml_feed(struct xml *xml, struct slice text)
{
    if (!xml->parser)
        TRY(create_parser(xml));
    if (xml->fault || xml->is_whole)
        return STATUS_OK;
    if (expat.XML_Parse(xml->parser, text.data, (int)text.length, !text.data) == XML_STATUS_OK ||
        xml->is_whole)
        return xml->status;
    enum XML_Error error = expat.XML_GetErrorCode(xml->parser);
    if (error == XML_ERROR_NO_MEMORY)
        return fail_for_memory("expat");
    xml->fault = expat.XML_ErrorString(error);
    return xml->status;
}

void xml_deinit(struct xml *xml)
{
    if (xml->parser)
        expat.XML_ParserFree(xml->parser);
    xml->parser = NULL;
}

struct slice xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return slice_of(attributes[1]);
    return SLICE("");
}
