/* The page's call tree. Its nodes are sites: a function at one line. The page joins them by
 * function to draw, and by line to annotate source, so both follow any selection of samples. A tree
 * that is too large keeps its heaviest nodes, and gives each one child for all the rest. */
#pragma once

#include "codec/json_write.h"
#include "write/flame.h"

struct site {
    uint32_t function; /* an id in `functions` */
    uint32_t file;     /* a string of the profile */
    int32_t line;
};

struct site_tree {
    const struct profile *profile;
    struct naming functions;
    ARRAY(struct site) sites;
    struct call_tree calls; /* its entities are positions in `sites` */
    bool has_files;

    /* These are from the last site_tree_put(), and live in its arena. */
    uint32_t *positions; /* by node: where in the page its samples count */
    index_array listed;  /* the functions, in the page's order */
    bool *is_outermost;  /* by node: no caller is of the same function; null unless folded */
};

enum status site_tree_build(struct site_tree *tree, struct arena *arena, const struct flame *flame);
/* Adds the tree, with at most `kept_count` nodes of its own, to an open object. */
enum status site_tree_put(struct site_tree *tree, struct arena *arena, uint32_t kept_count,
                          struct json_writer *json);
/* If nodes were folded, adds each function's true "flat" and "cum" to an open object. */
enum status site_tree_put_exact(const struct site_tree *tree, struct arena *arena,
                                uint32_t sample_type, struct json_writer *json);
