// The program of docs/guide.md. It counts the different words of a text that it makes up. On
// purpose it searches long lists, loses a block for each page, and with --upload waits for each.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUCKETS 64
#define PAGES 10
#define WORDS_IN_PAGE 5000
#define LETTERS 3

struct word {
    struct word *next;
    char text[LETTERS];
};

static struct word *table[BUCKETS];
static int different;

char *read_page(void)
{
    static unsigned state;
    char *page = malloc(WORDS_IN_PAGE * LETTERS);
    for (int i = 0; i < WORDS_IN_PAGE * LETTERS; i++) {
        state = state * 1664525 + 1013904223;
        page[i] = 'a' + (state >> 16) % 26;
    }
    return page;
}

unsigned hash(const char *text)
{
    return text[0] * 676 + text[1] * 26 + text[2];
}

struct word *find_word(struct word *word, const char *text)
{
    while (word && memcmp(word->text, text, LETTERS) != 0)
        word = word->next;
    return word;
}

void add_word(struct word **list, const char *text)
{
    struct word *word = malloc(sizeof *word);
    memcpy(word->text, text, LETTERS);
    word->next = *list;
    *list = word;
    different++;
}

void count_page(const char *page)
{
    for (int i = 0; i < WORDS_IN_PAGE; i++) {
        const char *text = page + i * LETTERS;
        struct word **list = &table[hash(text) % BUCKETS];
        if (!find_word(*list, text))
            add_word(list, text);
    }
}

// A sleep stands in for a slow server.
void upload_page(void)
{
    usleep(100000);
}

int main(int count, char **arguments)
{
    for (int i = 0; i < PAGES; i++) {
        count_page(read_page());
        if (count > 1 && strcmp(arguments[1], "--upload") == 0)
            upload_page();
    }
    printf("%d different words\n", different);
    return 0;
}
