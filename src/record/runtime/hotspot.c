#include "record/runtime/hotspot.h"

#include "base/array.h"

enum symbol {
    FIELD_TABLE,
    FIELD_STRIDE,
    FIELD_TYPE_NAME,
    FIELD_NAME,
    FIELD_OFFSET,
    FIELD_ADDRESS,
    TYPE_TABLE,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    SYMBOL_COUNT,
};

enum field {
    INTERPRETER_CODE,
    QUEUE_BUFFER,
    QUEUE_LIMIT,
    METHOD_CONSTANT,
    CONSTANT_POOL,
    CONSTANT_NAME,
    CONSTANT_SIGNATURE,
    POOL_CLASS,
    CLASS_NAME,
    TEXT_LENGTH,
    TEXT_BODY,
};

enum {
    ENTRIES_MAX = 1 << 13,
    TEXT_BYTES_MAX = 4096,
};

static const struct {
    const char *type, *name;
} wanted[HOTSPOT_FIELD_COUNT] = {
    [INTERPRETER_CODE] = {"AbstractInterpreter", "_code"},
    [QUEUE_BUFFER] = {"StubQueue", "_stub_buffer"},
    [QUEUE_LIMIT] = {"StubQueue", "_buffer_limit"},
    [METHOD_CONSTANT] = {"Method", "_constMethod"},
    [CONSTANT_POOL] = {"ConstMethod", "_constants"},
    [CONSTANT_NAME] = {"ConstMethod", "_name_index"},
    [CONSTANT_SIGNATURE] = {"ConstMethod", "_signature_index"},
    [POOL_CLASS] = {"ConstantPool", "_pool_holder"},
    [CLASS_NAME] = {"Klass", "_name"},
    [TEXT_LENGTH] = {"Symbol", "_length"},
    [TEXT_BODY] = {"Symbol", "_body"},
};

/* 0 when it cannot be read. */
static uint64_t load(const struct hotspot *hotspot, uint64_t address, size_t size_bytes)
{
    uint64_t value = 0;
    return hotspot->read(hotspot->context, address, &value, size_bytes) ? value : 0;
}

static uint64_t follow(const struct hotspot *hotspot, uint64_t object, enum field field,
                       size_t size_bytes)
{
    return object ? load(hotspot, object + hotspot->fields[field], size_bytes) : 0;
}

static bool points_at(const struct hotspot *hotspot, uint64_t pointer, const char *text)
{
    char found[32];
    return hotspot->read(hotspot->context, load(hotspot, pointer, 8), found, strlen(text) + 1) &&
           memcmp(found, text, strlen(text) + 1) == 0;
}

static bool read_tables(struct hotspot *hotspot, const uint64_t *symbols)
{
    uint64_t values[SYMBOL_COUNT];
    uint32_t found = 0;
    for (unsigned i = 0; i < SYMBOL_COUNT; i++)
        values[i] = load(hotspot, symbols[i], 8);
    uint64_t entry = values[FIELD_TABLE];
    for (unsigned i = 0; i < ENTRIES_MAX && load(hotspot, entry + values[FIELD_TYPE_NAME], 8);
         i++, entry += values[FIELD_STRIDE])
        for (unsigned field = 0; field < HOTSPOT_FIELD_COUNT; field++)
            if (points_at(hotspot, entry + values[FIELD_TYPE_NAME], wanted[field].type) &&
                points_at(hotspot, entry + values[FIELD_NAME], wanted[field].name)) {
                hotspot->fields[field] = load(
                    hotspot,
                    entry + values[field == INTERPRETER_CODE ? FIELD_ADDRESS : FIELD_OFFSET], 8);
                found |= 1U << field;
            }
    if (found != (1U << HOTSPOT_FIELD_COUNT) - 1)
        return false;
    entry = values[TYPE_TABLE];
    for (unsigned i = 0; i < ENTRIES_MAX && load(hotspot, entry + values[TYPE_NAME], 8);
         i++, entry += values[TYPE_STRIDE])
        if (points_at(hotspot, entry + values[TYPE_NAME], "ConstantPool"))
            hotspot->pool_header_bytes = load(hotspot, entry + values[TYPE_SIZE], 8);
    return hotspot->pool_header_bytes != 0;
}

bool hotspot_start(struct hotspot *hotspot, const uint64_t *symbols)
{
    if (hotspot->pool_header_bytes == 0 && !read_tables(hotspot, symbols))
        return false;
    uint64_t queue = load(hotspot, hotspot->fields[INTERPRETER_CODE], 8);
    uint64_t start = follow(hotspot, queue, QUEUE_BUFFER, 8),
             size_bytes = follow(hotspot, queue, QUEUE_LIMIT, 4);
    if (start == 0 || size_bytes == 0)
        return false;
    hotspot->interpreter_start = start;
    hotspot->interpreter_limit = start + size_bytes;
    return true;
}

static struct slice read_text(const struct hotspot *hotspot, uint64_t object,
                              char text[TEXT_BYTES_MAX])
{
    size_t length = follow(hotspot, object, TEXT_LENGTH, 2);
    if (length > TEXT_BYTES_MAX ||
        !hotspot->read(hotspot->context, object + hotspot->fields[TEXT_BODY], text, length) ||
        memchr(text, 0, length))
        return SLICE("");
    for (size_t i = 0; i < length; i++)
        if (text[i] == '/')
            text[i] = '.';
    return (struct slice){text, length};
}

static struct slice read_constant(const struct hotspot *hotspot, uint64_t constant,
                                  enum field index, char text[TEXT_BYTES_MAX])
{
    uint64_t entries = follow(hotspot, constant, CONSTANT_POOL, 8) + hotspot->pool_header_bytes;
    return read_text(hotspot, load(hotspot, entries + 8 * follow(hotspot, constant, index, 2), 8),
                     text);
}

typedef ARRAY(char) name_builder;

static enum status append(struct arena *arena, name_builder *name, struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        TRY(ARRAY_PUSH(arena, *name, text.data[i]));
    return STATUS_OK;
}

/* Takes "[[I" or "Ljava.lang.String;" off a signature, and appends it as Java writes it. */
static enum status append_type(struct arena *arena, name_builder *name, struct slice *signature)
{
    static const char *const primitives[] = {"Bbyte", "Cchar",  "Ddouble", "Ffloat",  "Iint",
                                             "Jlong", "Sshort", "Vvoid",   "Zboolean"};
    struct slice type = SLICE("?");
    size_t dimensions = 0;
    while (slice_take(signature, "["))
        dimensions++;
    if (slice_take(signature, "L")) {
        slice_take_until(signature, ';', &type);
    } else {
        for (size_t i = 0; i < COUNT_OF(primitives) && signature->length > 0; i++)
            type = signature->data[0] == primitives[i][0] ? slice_of(primitives[i] + 1) : type;
        *signature = slice_skip(*signature, 1);
    }
    TRY(append(arena, name, type));
    while (dimensions-- > 0)
        TRY(append(arena, name, SLICE("[]")));
    return STATUS_OK;
}

enum status hotspot_name_method(const struct hotspot *hotspot, struct arena *arena, uint64_t method,
                                struct slice *name)
{
    char texts[3][TEXT_BYTES_MAX];
    uint64_t constant = follow(hotspot, method, METHOD_CONSTANT, 8);
    uint64_t class = follow(hotspot, follow(hotspot, constant, CONSTANT_POOL, 8), POOL_CLASS, 8);
    struct slice class_name = read_text(hotspot, follow(hotspot, class, CLASS_NAME, 8), texts[0]);
    struct slice own_name = read_constant(hotspot, constant, CONSTANT_NAME, texts[1]);
    struct slice signature = read_constant(hotspot, constant, CONSTANT_SIGNATURE, texts[2]),
                 parameters, result;
    *name = SLICE("");
    if (class_name.length == 0 || own_name.length == 0 || !slice_take(&signature, "(") ||
        !slice_cut(signature, ')', &parameters, &result))
        return STATUS_OK;
    /* A lambda's class is "Hot$$Lambda+0x1" inside the JVM, and has a slash there outside. */
    char *plus = memmem(texts[0], class_name.length, "+0x", 3);
    if (plus)
        *plus = '/';
    SCRATCH_ARENA(scratch);
    name_builder built = {0};
    TRY(append_type(&scratch, &built, &result));
    const struct slice middle[] = {SLICE(" "), class_name, SLICE("."), own_name, SLICE("(")};
    for (size_t i = 0; i < COUNT_OF(middle); i++)
        TRY(append(&scratch, &built, middle[i]));
    while (parameters.length > 0) {
        TRY(append_type(&scratch, &built, &parameters));
        TRY(append(&scratch, &built, parameters.length > 0 ? SLICE(", ") : SLICE("")));
    }
    TRY(append(&scratch, &built, SLICE(")")));
    return arena_copy(arena, (struct slice){built.items, built.count}, name);
}
