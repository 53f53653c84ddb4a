#include "store/html/chart.h"

extern const char chart_css[];

enum status chart_page_write(struct output *output, struct arena *scratch, struct slice title,
                             const struct panel *panel, void *context)
{
    struct panel styled = *panel;
    TRY(arena_format(scratch, &styled.style, "%s%s", chart_css, panel->style));
    return page_write(output, scratch, title, &styled, context);
}
