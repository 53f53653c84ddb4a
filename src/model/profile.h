/* The one model of a profile: samples, each with a stack, labels and one value for each sample
 * type. A stack is a path in a tree of locations, and a location has a chain of frames.
 *
 * The profile's arena owns everything. Tables are linked by 32-bit ids, so they can move as they
 * grow, and in every table but `samples` and `sample_types` id 0 means "none". Fields that name
 * text are ids in `strings`. */
#pragma once

#include "base/index.h"

enum {
    STACK_DEPTH_MAX = 1 << 20
};

struct value_type {
    uint32_t type;
    uint32_t unit;
};

/* Why an address has no name. The first four are also what can be wrong with a mapping's file. */
enum unresolved {
    UNRESOLVED_NONE, /* named, or not looked up */
    UNRESOLVED_BINARY_MISSING,
    UNRESOLVED_BINARY_CHANGED,
    UNRESOLVED_BINARY_UNREADABLE,
    UNRESOLVED_NO_MAPPING,
    UNRESOLVED_NO_FILE,
    UNRESOLVED_NO_SEGMENT,
    UNRESOLVED_NO_SYMBOL,
    UNRESOLVED_COUNT,
};

/* The word that stands for a reason in JSON; "" for none. */
const char *unresolved_name(enum unresolved reason);

struct mapping {
    uint64_t start;
    uint64_t limit; /* one past the end */
    uint64_t file_offset;
    uint32_t path;
    uint32_t build_id; /* hexadecimal */
    /* The fields above identify the mapping. */
    uint32_t permissions; /* "r-xp", when known */
    uint32_t object;      /* the name in reports; derived from the path when left 0 */
    uint64_t inode;       /* 0 when unknown */
    int64_t recorded_ns;  /* when the mapping was seen, to notice a newer file; 0 when unknown */
    enum unresolved problem;
    uint32_t problem_text; /* the cause in words */
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

struct function {
    uint32_t name;
    uint32_t linkage_name;
    uint32_t file;
    int32_t start_line;
};

/* A place in the source. A frame with a caller was inlined into it. */
struct frame {
    uint32_t function;
    uint32_t caller;
    int32_t line;
    int32_t column;
};

enum location_flag {
    LOCATION_RETURN_ADDRESS = 1, /* a caller: looked up one byte back, inside the call */
    LOCATION_JIT = 2,            /* named by a perf map */
    LOCATION_FOLDED = 4,         /* pprof's is_folded */
    LOCATION_BY_FRAMES = 8, /* from a pprof: counts as its frames unless --no-inline is given */
};

struct location {
    uint64_t address;        /* as the process saw it */
    uint64_t object_address; /* as the binary was linked; 0 when unknown */
    uint64_t symbol_address; /* where `symbol` starts, to tell static functions of one name apart */
    uint32_t mapping;
    uint32_t frame;      /* the innermost */
    uint32_t symbol;     /* set when we named a raw address: its ELF or JIT symbol, demangled */
    uint32_t jit_module; /* what --modules shows for the symbol */
    uint32_t flags;      /* of enum location_flag */
    enum unresolved reason;
};

/* A stack is the id of its leaf node. Node 0 is the empty stack; a parent precedes its children. */
struct stack_node {
    uint32_t parent;
    uint32_t location;
};

/* A set of labels is the id of its first. A label holds `text`, or else a number. */
struct label {
    int64_t number;
    uint32_t key;
    uint32_t text;
    uint32_t unit;
    uint32_t next;
};

/* Label keys that readers agree on. */
#define LABEL_PROCESS_ID "pid"
#define LABEL_THREAD_ID "tid"
#define LABEL_THREAD_NAME "thread"

struct sample {
    uint32_t stack;
    uint32_t labels;
    int64_t time_ns; /* after the profile's start; SAMPLE_UNTIMED when unknown */
};

#define SAMPLE_UNTIMED INT64_MIN

/* The heap held `live_bytes` from `time_ns` after the profile's start until the next point. */
struct heap_point {
    int64_t time_ns;
    int64_t live_bytes;
};

struct profile {
    struct arena arena; /* owns all of the below */
    struct strings strings;
    ARRAY(struct value_type) sample_types; /* all are added before the first sample */
    ARRAY(struct mapping) mappings;
    ARRAY(struct function) functions;
    ARRAY(struct frame) frames;
    ARRAY(struct location) locations;
    ARRAY(struct stack_node) stacks;
    ARRAY(struct label) labels;
    ARRAY(struct sample) samples;
    ARRAY(int64_t) values; /* for each sample, one for each sample type */

    uint32_t default_sample_type; /* a type's name; 0 stands for the last type */
    struct value_type period_type;
    int64_t period;
    int64_t time_ns; /* the start, since 1970; 0 when unknown */
    int64_t duration_ns;
    ARRAY(struct heap_point) heap_curve; /* in order of time; see model/heap_curve.h */
    index_array comments;
    uint32_t drop_frames, keep_frames, doc_url;
    bool is_of_this_host; /* its recorder had this machine's name and kernel release */

    /* A pc histogram has no stacks, a text of its own, and a total stated in its header. */
    bool is_histogram;
    int64_t declared_total;

    struct index mapping_index, function_index, frame_index, location_index, stack_index,
        label_index, sample_index;
};

/* Needs profile_deinit() after a failure too. */
enum status profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);
/* A copy to change, with the same ids. It borrows the bytes of its strings from `from`. */
enum status profile_clone(struct profile *clone, const struct profile *from);
/* The first invariant of this header that the profile breaks, or null. */
const char *profile_find_fault(const struct profile *profile);

static inline enum status profile_intern(struct profile *profile, struct slice text, uint32_t *id)
{
    return strings_intern(&profile->arena, &profile->strings, text, id);
}

/* Followed by a zero byte, and valid as long as the profile. */
static inline struct slice profile_text(const struct profile *profile, uint32_t id)
{
    return strings_text(&profile->strings, id);
}

enum status profile_add_sample_type(struct profile *profile, struct slice type, struct slice unit);
/* Each of these yields the id of an equal record when there is one. */
enum status profile_add_mapping(struct profile *profile, struct mapping mapping, uint32_t *id);
enum status profile_add_function(struct profile *profile, struct function function, uint32_t *id);
enum status profile_add_frame(struct profile *profile, struct frame frame, uint32_t *id);
enum status profile_add_location(struct profile *profile, struct location location, uint32_t *id);
enum status profile_add_label(struct profile *profile, struct label label, uint32_t *id);
enum status profile_add_stack(struct profile *profile, uint32_t parent, uint32_t location,
                              uint32_t *id);
enum status profile_add_stack_leaf_first(struct profile *profile, const uint32_t *locations,
                                         size_t count, uint32_t *id);

/* A frame as a reader or the symbolizer finds it. */
struct source_frame {
    struct slice function;
    struct slice linkage_name;
    struct slice file;
    int32_t line;
    int32_t column;
    int32_t start_line;
};

/* Adds `count` frames, innermost first, and yields the innermost. */
enum status profile_add_source_frames(struct profile *profile, const struct source_frame *frames,
                                      size_t count, uint32_t *id);

/* The root of a stack whose outer frames are missing. */
#define TRUNCATED_NAME "[truncated]"

enum status profile_add_comment(struct profile *profile, const char *text);
/* A location that is one frame, and has no address. */
enum status profile_add_frame_location(struct profile *profile, const struct source_frame *frame,
                                       uint32_t *id);
/* The same for a frame that is only a name. */
enum status profile_add_named_location(struct profile *profile, struct slice name, uint32_t *id);
/* Puts a label under `key` in front of the set `*labels`. */
enum status profile_push_label(struct profile *profile, const char *key, struct label label,
                               uint32_t *labels);
/* The labels of a thread. `name` is a string or 0; an unknown id is UINT32_MAX. */
enum status profile_thread_labels(struct profile *profile, uint32_t process_id, uint32_t thread_id,
                                  uint32_t name, uint32_t *labels);

/* `values` has one for each sample type. */
enum status profile_append_sample(struct profile *profile, struct sample sample,
                                  const int64_t *values);
/* Adds to an equal sample that was accumulated earlier. A sum that overflows is an error. `id` may
 * be null. */
enum status profile_accumulate_sample(struct profile *profile, struct sample sample,
                                      const int64_t *values, uint32_t *id);
/* Adds to `*sum`, or fails. */
enum status add_exactly(int64_t *sum, int64_t value);

static inline int64_t *profile_values(const struct profile *profile, uint32_t sample)
{
    return profile->values.items + (size_t)sample * profile->sample_types.count;
}

bool profile_find_sample_type(const struct profile *profile, struct slice name, uint32_t *position);
/* The position of the type that the profile names, else of the last one, as in pprof. */
uint32_t profile_default_sample_type(const struct profile *profile);

/* "app", "jit", "anon[rwxp]", or "?" outside every mapping. */
struct slice profile_object_name(const struct profile *profile, const struct location *location);
/* The address that is the same in every run, when it is known. */
static inline uint64_t location_stable_address(const struct location *location)
{
    return location->object_address ? location->object_address : location->address;
}

/* Whether it counts as its symbol, as in perf, when no flag says how to treat inlined functions. */
static inline bool location_prefers_symbol(const struct location *location)
{
    return location->symbol != 0 && !(location->flags & LOCATION_BY_FRAMES);
}

static inline bool location_is_named(const struct location *location)
{
    return location->frame != 0 || location->symbol != 0;
}
