/* Writes a web server's log, parses it into a hash table, and sorts and prints a summary. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINES = 20000,
    BUCKETS = 4096
};

struct page {
    struct page *next;
    char *path;
    long hits, bytes;
    double seconds;
};

static uint32_t seed = 1;

static unsigned draw(unsigned limit)
{
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % limit;
}

static char *make_line(void)
{
    static const char *const areas[] = {"users", "orders", "images", "search", "api/v2/items"};
    char line[128];
    snprintf(line, sizeof line, "10.0.%u.%u GET /%s/%u %u %u.%03u", draw(256), draw(256),
             areas[draw(5)], draw(1500), draw(90000), draw(3), draw(1000));
    return strdup(line);
}

static struct page *find_page(struct page **buckets, const char *path)
{
    uint32_t hash = 2166136261;
    for (const char *at = path; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619;
    struct page **link = &buckets[hash % BUCKETS];
    while (*link && strcmp((*link)->path, path) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = calloc(1, sizeof **link);
        (*link)->path = strdup(path);
    }
    return *link;
}

static void count_line(struct page **buckets, char *line)
{
    unsigned spaces = 0;
    for (size_t i = 0, length = strlen(line); i < length; i++)
        spaces += line[i] == ' ';
    if (spaces != 4)
        abort();
    strtok(line, " ");
    strtok(NULL, " ");
    struct page *page = find_page(buckets, strtok(NULL, " "));
    page->hits++;
    page->bytes += strtol(strtok(NULL, " "), NULL, 10);
    page->seconds += (double)strtol(strtok(NULL, "."), NULL, 10);
    page->seconds += (double)strtol(strtok(NULL, " "), NULL, 10) / 1000;
}

static int compare_pages(const void *left, const void *right)
{
    const struct page *a = *(struct page *const *)left, *b = *(struct page *const *)right;
    return a->hits != b->hits ? (int)(b->hits - a->hits) : strcmp(a->path, b->path);
}

static void summarize(struct page **buckets)
{
    struct page **pages = NULL;
    size_t count = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct page *page = buckets[i]; page; page = page->next) {
            if ((count & (count + 1)) == 0)
                pages = realloc(pages, 2 * (count + 1) * sizeof *pages);
            pages[count++] = page;
        }
    }
    qsort(pages, count, sizeof *pages, compare_pages);
    printf("%s %ld %ld %.3f\n", pages[0]->path, pages[0]->hits, pages[0]->bytes, pages[0]->seconds);
    for (size_t i = 0; i < count; i++) {
        free(pages[i]->path);
        free(pages[i]);
    }
    free(pages);
}

int main(int argc, char **argv)
{
    for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--) {
        struct page **buckets = calloc(BUCKETS, sizeof *buckets);
        for (int i = 0; i < LINES; i++) {
            char *line = make_line();
            count_line(buckets, line);
            free(line);
        }
        summarize(buckets);
        free(buckets);
    }
    return 0;
}
