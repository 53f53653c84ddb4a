/* V8's tree of calls, and its samples: the Profile and SamplingHeapProfile types of the DevTools
 * protocol. They come as a file of their own, or in pieces inside a Chrome trace. The file's
 * scratch arena owns everything. */
#pragma once

#include "base/map.h"
#include "read/columns.h"
#include "read/viewer/v8_lines.h"

/* The first two columns of every profile that takes V8's samples. */
enum {
    V8_SAMPLES,
    V8_CPU
};

struct v8_node {
    const char *position;   /* in the text */
    int64_t count;          /* its hits or bytes */
    struct v8_lines *lines; /* or null */
    int32_t id;
    uint32_t parent;   /* a position in `nodes` plus one */
    uint32_t location; /* 0 for the root */
    uint32_t stack;
    uint32_t sampled_stack; /* of each of its samples, once known, unless they differ in line */
    enum {
        V8_UNVISITED,
        V8_PENDING,
        V8_DONE
    } state;
};

struct v8_link {
    const char *position;
    int32_t parent_id, child_id;
};

/* Set `file`, and zero the rest. */
struct v8_tree {
    struct json_file *file;
    ARRAY(struct v8_node) nodes;
    ARRAY(struct v8_link) links;
    struct map positions; /* by id, of nodes whose id is not their position plus one */
    index_array pending;
    ARRAY(int32_t) sample_ids;
    ARRAY(int64_t) deltas_ns;
    const char *samples_position;
    bool has_nodes, has_samples, has_deltas, has_sizes;
    int64_t start_ns, end_ns;
    uint32_t labels;
    /* A trace may have lost pieces. What names a node of those is then counted, and no failure. */
    bool may_lack_nodes;
    uint64_t orphan_count;
};

/* Reads an object that holds a profile, or a further piece of one. */
enum status v8_read(struct v8_tree *tree, struct json_reader *reader);
/* For a tree that comes in another syntax: add its nodes, link them, and then ask for stacks. A
 * root has the parent 0 or -1. `position` is where the text names the id. */
enum status v8_add_node(struct v8_tree *tree, struct v8_node node, int32_t parent_id);
enum status v8_link(struct v8_tree *tree);
enum status v8_stack(struct v8_tree *tree, int32_t id, const char *position, uint32_t *stack);
/* Links the nodes and adds the samples; without any, each node's count goes to the first column. */
enum status v8_add_samples(struct v8_tree *tree, struct columns *columns);
