#include "analyze/disassembly.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyze/sources.h"
#include "base/sort.h"
#include "symbolize/instructions.h"
#include "symbolize/short_name.h"

struct sums {
    int64_t flat, cum;
    uint32_t counted_stack; /* the latest, so that a recursion counts once */
};

/* One function's stretch of a binary. */
struct piece {
    struct binary *binary;
    uint64_t start, limit;
    const struct location *location; /* one that lies in it */
    struct sums sums;
    instruction_array instructions;
    struct sums *instruction_sums; /* null unless it is shown */
};

/* Where a location lies. */
struct place {
    bool has_values;
    struct piece *piece; /* null when it is in none that matches */
    uint64_t address;
};

struct disassembler {
    struct arena *arena;
    const struct profile *profile;
    const struct table_options *view;
    const struct listing_options *options;
    struct sources sources;
    int64_t *stack_values;
    struct place *places; /* by location */
    ARRAY(struct piece *) pieces;
    struct index piece_index;
    struct map paths; /* of the binaries that have pieces */
    /* The names that match but have no code to show, and what is wrong with the first. */
    struct strings lacking;
    char first_lack[MESSAGE_BYTES];
};

static enum status sum_stacks(struct disassembler *self)
{
    const struct profile *profile = self->profile;
    bool *is_used;
    TRY(ARENA_NEW(self->arena, self->stack_values, profile->stacks.count));
    TRY(ARENA_NEW(self->arena, is_used, profile->stacks.count));
    TRY(ARENA_NEW(self->arena, self->places, profile->locations.count));
    for (uint32_t i = 0; i < profile->samples.count; i++)
        TRY(add_exactly(&self->stack_values[profile->samples.items[i].stack],
                        profile_values(profile, i)[self->view->sample_type]));
    for (uint32_t id = profile->stacks.count; id-- > 1;) {
        struct stack_node node = profile->stacks.items[id];
        if (is_used[id] || self->stack_values[id] != 0)
            is_used[node.parent] = self->places[node.location].has_values = true;
    }
    return STATUS_OK;
}

/* A name matches in either length when short ones are shown. `*match` stays once it is set. */
static enum status try_name(struct disassembler *self, struct slice name, struct slice *match)
{
    bool is_found = false;
    if (match->length > 0 || name.length == 0)
        return STATUS_OK;
    TRY(regex_search(self->options->regex, name, &is_found));
    if (!is_found && self->view->naming.shortens) {
        TRY(short_name(self->arena, name, &name));
        TRY(regex_search(self->options->regex, name, &is_found));
    }
    return is_found ? arena_copy(self->arena, name, match) : STATUS_OK;
}

static enum status find_match(struct disassembler *self, const struct location *location,
                              struct slice *match)
{
    const struct profile *profile = self->profile;
    struct stripped_label storage;
    *match = SLICE("");
    TRY(try_name(self, profile_text(profile, location->symbol), match));
    for (uint32_t id = location->frame; id != 0; id = profile->frames.items[id].caller) {
        uint32_t function = profile->frames.items[id].function;
        TRY(try_name(self, profile_text(profile, profile->functions.items[function].name), match));
    }
    return try_name(self, stripped_label(profile, location, &storage), match);
}

/* `wanted->binary` is null when no binary holds the location, and its limit 0 when no function
 * does. */
static enum status find_piece(struct disassembler *self, uint32_t id, struct piece *wanted)
{
    struct place *place = &self->places[id];
    *wanted = (struct piece){.location = &self->profile->locations.items[id]};
    TRY(images_find_binary(self->sources.images, self->profile, wanted->location, &wanted->binary,
                           &place->address));
    if (!wanted->binary)
        return STATUS_OK;
    TRY(binary_find_extent(wanted->binary, place->address, &wanted->start, &wanted->limit));
    struct index_probe probe = index_probe(hash_integer(wanted->start));
    for (uint32_t known; !place->piece && index_next(&self->piece_index, &probe, &known);) {
        struct piece *piece = self->pieces.items[known];
        if (piece->binary == wanted->binary && piece->start == wanted->start &&
            place->address < piece->limit)
            place->piece = piece;
    }
    return STATUS_OK;
}

static const char *why_lacking(const struct disassembler *self, const struct piece *piece)
{
    const struct mapping *mapping = &self->profile->mappings.items[piece->location->mapping];
    struct slice path = profile_text(self->profile, mapping->path);
    if (piece->binary && !instructions_can_decode(piece->binary->file.machine))
        return "its binary is for neither x86 nor AArch64; use --list";
    if (piece->binary && mapping->problem == UNRESOLVED_BINARY_CHANGED)
        return "its binary has changed; give the profiled one under --sysroot DIR";
    if (piece->binary)
        return piece->limit > piece->start ? NULL : "its binary does not say where it ends";
    if (piece->location->address == 0 || path.length == 0)
        return "the profile has no address in a binary for it; use --list";
    if ((piece->location->flags & LOCATION_JIT) || !slice_starts_with(path, "/"))
        return "it is JIT or kernel code, which no binary holds";
    return "its binary is missing or was rebuilt; give the profiled one under --sysroot DIR";
}

static enum status choose_location(struct disassembler *self, uint32_t id)
{
    struct slice match;
    struct piece wanted, *piece;
    TRY(find_match(self, &self->profile->locations.items[id], &match));
    if (match.length == 0)
        return STATUS_OK;
    TRY(find_piece(self, id, &wanted));
    const char *lack = why_lacking(self, &wanted);
    if (lack && !self->first_lack[0])
        snprintf(self->first_lack, sizeof self->first_lack, "%.200s: %s", match.data, lack);
    if (lack)
        return strings_intern(self->arena, &self->lacking, match, &(uint32_t){0});
    if (self->places[id].piece)
        return STATUS_OK;
    TRY(ARENA_NEW(self->arena, piece, 1));
    *(self->places[id].piece = piece) = wanted;
    TRY(map_put(self->arena, &self->paths,
                self->profile->mappings.items[wanted.location->mapping].path, true));
    TRY(index_add(self->arena, &self->piece_index, index_probe(hash_integer(wanted.start)),
                  self->pieces.count));
    return ARRAY_PUSH(self->arena, self->pieces, piece);
}

/* A function that is chosen for what was inlined into it has other locations too. */
static enum status choose_pieces(struct disassembler *self)
{
    const struct profile *profile = self->profile;
    for (uint32_t id = 1; id < profile->locations.count; id++)
        TRY(self->places[id].has_values ? choose_location(self, id) : STATUS_OK);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        uint32_t path = profile->mappings.items[profile->locations.items[id].mapping].path;
        if (self->places[id].has_values && !self->places[id].piece &&
            map_get(&self->paths, path, &(uint64_t){0}))
            TRY(find_piece(self, id, &(struct piece){0}));
    }
    if (self->first_lack[0] && self->pieces.count == 0)
        return FAIL(STATUS_INPUT, "--disasm: cannot show %s", self->first_lack);
    if (self->first_lack[0])
        warning(self->options->diagnostics, "--disasm: leaves out %u of the functions, such as %s",
                self->lacking.texts.count - 1, self->first_lack);
    return STATUS_OK;
}

static struct sums *function_sums(const struct place *place)
{
    return &place->piece->sums;
}

static struct sums *instruction_sums(const struct place *place)
{
    const struct piece *piece = place->piece;
    size_t after = ARRAY_COUNT_UP_TO(piece->instructions, place->address);
    return after > 0 ? &piece->instruction_sums[after - 1] : NULL;
}

static enum status count(const struct disassembler *self,
                         struct sums *(*sums_of)(const struct place *))
{
    const struct stack_node *nodes = self->profile->stacks.items;
    for (uint32_t stack = 1; stack < self->profile->stacks.count; stack++) {
        int64_t value = self->stack_values[stack];
        for (uint32_t id = stack; id != 0 && value != 0; id = nodes[id].parent) {
            const struct place *place = &self->places[nodes[id].location];
            struct sums *sums = place->piece ? sums_of(place) : NULL;
            if (!sums || sums->counted_stack == stack)
                continue;
            sums->counted_stack = stack;
            TRY(add_exactly(&sums->flat, id == stack ? value : 0));
            TRY(add_exactly(&sums->cum, value));
        }
    }
    return STATUS_OK;
}

static int compare_pieces(const void *a_piece, const void *b_piece)
{
    const struct piece *a = *(struct piece *const *)a_piece, *b = *(struct piece *const *)b_piece;
    int order = ORDER(llabs(b->sums.flat), llabs(a->sums.flat));
    order = order ? order : ORDER(llabs(b->sums.cum), llabs(a->sums.cum));
    return order ? order : ORDER(a->location, b->location);
}

static enum status decode(struct disassembler *self, struct piece *piece)
{
    const struct elf_file *file = &piece->binary->file;
    struct slice code =
        slice_head(elf_file_bytes_at(file, piece->start), piece->limit - piece->start);
    if (code.length == 0)
        return FAIL(STATUS_INPUT,
                    "%s: holds no code at 0x%" PRIx64 "; give the binary itself, not "
                    "its debug file",
                    piece->binary->path, piece->start);
    TRY(instructions_decode(self->arena, file->machine, code, piece->start, &piece->instructions));
    return ARENA_NEW(self->arena, piece->instruction_sums, piece->instructions.count);
}

/* The name of the function that starts at `address`, as the view shows names; else empty. */
static enum status name_at(struct disassembler *self, struct binary *binary, uint64_t address,
                           struct slice *name)
{
    struct resolution found;
    TRY(binary_resolve(binary, address, &found));
    *name = found.symbol_address == address ? found.symbol : SLICE("");
    return self->view->naming.shortens ? short_name(self->arena, *name, name)
                                       : arena_copy(self->arena, *name, name);
}

static enum status describe(struct disassembler *self, const struct piece *piece,
                            const struct entity *entity, const struct instruction *instruction,
                            struct listed_instruction *listed)
{
    struct slice target = {0};
    if (instruction->target != 0)
        TRY(name_at(self, piece->binary, instruction->target, &target));
    if (target.length > 0) {
        const char *text;
        TRY(arena_format(self->arena, &text, "%s <%.*s>", listed->text.data, SLICE_FORMAT(target)));
        listed->text = slice_of(text);
    }
    struct resolution found;
    TRY(binary_find_frames(piece->binary, instruction->address, &found));
    if (found.frame_count == 0 || found.frames[0].line <= 0)
        return STATUS_OK;
    struct source_file *file;
    listed->line = found.frames[0].line;
    TRY(arena_copy(self->arena, found.frames[0].file, &listed->file));
    TRY(sources_find(&self->sources, listed->file, piece->location, &file));
    if ((uint32_t)listed->line <= file->lines.count)
        listed->source = file->lines.items[listed->line - 1];
    else if (file->path)
        sources_warn_of_end(&self->sources, file, entity->label);
    return STATUS_OK;
}

static enum status add_function(struct disassembler *self, const struct piece *piece,
                                disassembly *functions)
{
    struct disassembled_function function = {
        {.object = profile_object_name(self->profile, piece->location)},
        piece->sums.flat,
        piece->sums.cum};
    struct entity *entity = &function.entity;
    TRY(name_at(self, piece->binary, piece->start, &entity->name));
    entity->label = entity->function = entity->name;
    if (entity->name.length == 0) {
        struct stripped_label storage;
        struct location unnamed = {.symbol_address = piece->start,
                                   .mapping = piece->location->mapping};
        *entity = (struct entity){SLICE("?"), .object = entity->object, .start = piece->start};
        TRY(arena_copy(self->arena, stripped_label(self->profile, &unnamed, &storage),
                       &entity->label));
    }
    uint64_t first_guess = 0;
    for (uint32_t i = 0; i < piece->instructions.count; i++) {
        const struct instruction *instruction = &piece->instructions.items[i];
        struct listed_instruction listed = {instruction->address, instruction->text,
                                            piece->instruction_sums[i].flat,
                                            piece->instruction_sums[i].cum};
        TRY(describe(self, piece, entity, instruction, &listed));
        TRY(ARRAY_PUSH(self->arena, function.instructions, listed));
        first_guess = first_guess == 0 && instruction->is_guessed ? listed.address : first_guess;
    }
    if (first_guess != 0)
        warning(self->options->diagnostics,
                "%s: Capstone does not know the instruction at 0x%" PRIx64
                ", so the next few may be wrong; see objdump -d",
                piece->binary->path, first_guess);
    TRY(binary_check(piece->binary));
    return ARRAY_PUSH(self->arena, *functions, function);
}

enum status disassembly_build(disassembly *functions, struct arena *arena,
                              const struct profile *profile, const struct table_options *view,
                              const struct listing_options *options)
{
    SCOPED(images_deinit) struct images images = {arena, options->symbolize};
    struct disassembler self = {
        arena, profile, view, options,
        .sources = {profile, &images, options->source_directories, options->diagnostics}};
    TRY(sum_stacks(&self));
    TRY(choose_pieces(&self));
    TRY(count(&self, function_sums));
    ARRAY_SORT(self.pieces, compare_pieces);
    if (options->limit > 0 && options->limit < self.pieces.count)
        self.pieces.count = (uint32_t)options->limit;
    ARRAY_EACH (piece, self.pieces)
        TRY(decode(&self, *piece));
    TRY(count(&self, instruction_sums));
    ARRAY_EACH (piece, self.pieces)
        TRY(add_function(&self, *piece, functions));
    return STATUS_OK;
}
