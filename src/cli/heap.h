/* Faulting in small pages can cost a short command a third of its time. */
#pragma once

/* Has the next several megabytes of malloc() come from huge pages, where the system gives them on
 * request. The first few hundred kilobytes do not, so a small input touches none. */
void heap_prefer_huge_pages(void);
