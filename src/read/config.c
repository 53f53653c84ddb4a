#include "read/config.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/suggest.h"
#include "codec/json.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/shortage.h"

#define CATALOG_FILE_NAME "profctl.json"

struct config {
    struct arena *arena;
    const char *path;
    struct slice text;
    cJSON *root;
};

static void config_release(struct config *config)
{
    cJSON_Delete(config->root);
}

/* Our scanner goes first: it is strict, and says where and why. */
static enum status parse_file(struct config *config)
{
    TRY(text_load_file(config->arena, config->path, &config->text));
    struct json value;
    struct json_error error;
    if (!json_parse(config->text, &value, &error))
        return FAIL(STATUS_INPUT, "%s:%" PRIu64 ": not valid JSON: %s", config->path,
                    text_line_number(config->text, error.position), error.cause);
    errno = 0;
    config->root = cJSON_ParseWithLength(value.text.data, value.text.length);
    if (!config->root && errno == ENOMEM)
        return fail_for_memory("cJSON");
    if (!config->root)
        return FAIL(STATUS_INPUT, "%s:1: is nested too deeply, or has a broken \\u escape",
                    config->path);
    return STATUS_OK;
}

static enum status copy_text(struct config *config, const char *text, const char **copy)
{
    return arena_format(config->arena, copy, "%s", text);
}

enum status categories_load(struct arena *arena, const char *path, category_rule_array *rules)
{
    SCOPED(config_release) struct config config = {.arena = arena, .path = path};
    TRY(parse_file(&config));
    if (!cJSON_IsArray(config.root))
        return FAIL(STATUS_INPUT, "%s:1: expected a list of [name, regex] pairs", path);
    for (const cJSON *pair = config.root->child; pair; pair = pair->next) {
        if (!cJSON_IsArray(pair) || cJSON_GetArraySize(pair) != 2 || !cJSON_IsString(pair->child) ||
            !cJSON_IsString(pair->child->next))
            return FAIL(STATUS_INPUT, "%s: item %u is not a [name, regex] pair of strings", path,
                        rules->count + 1);
        struct category_rule rule;
        TRY(copy_text(&config, pair->child->valuestring, &rule.name));
        TRY(copy_text(&config, pair->child->next->valuestring, &rule.pattern));
        TRY(ARRAY_PUSH(arena, *rules, rule));
    }
    return STATUS_OK;
}

/* cJSON keeps no positions, so the line is that of the key's first appearance. */
static enum status reject_key(struct config *config, const cJSON *member, const char *cause,
                              const char *remedy)
{
    const char *quoted;
    TRY(arena_format(config->arena, &quoted, "\"%s\"", member->string));
    const char *found = memmem(config->text.data, config->text.length, quoted, strlen(quoted));
    return FAIL(STATUS_INPUT, "%s:%" PRIu64 ": %s %s; %s", config->path,
                found ? text_line_number(config->text, found) : 1, cause, quoted, remedy);
}

static enum status check_keys(struct config *config, const cJSON *object, const char *const *known,
                              const char *all_known)
{
    for (const cJSON *member = object->child; member; member = member->next) {
        if (cJSON_GetObjectItemCaseSensitive(object, member->string) != member)
            return reject_key(config, member, "repeated key", "keep one");
        struct suggestion suggestion = {.word = slice_of(member->string)};
        bool is_known = !known;
        for (const char *const *key = known; key && *key; key++) {
            is_known |= strcmp(*key, member->string) == 0;
            suggestion_offer(&suggestion, *key);
        }
        if (!is_known)
            return reject_key(config, member, "unknown key",
                              suggestion_text(&suggestion, "", all_known));
    }
    return STATUS_OK;
}

static enum status value_text(struct config *config, const cJSON *member, const char **text)
{
    if (cJSON_IsString(member))
        return copy_text(config, member->valuestring, text);
    if (!cJSON_IsNumber(member) || member->valuedouble >= 0x1p53)
        return reject_key(config, member, "wrong value for",
                          "give a number below 2^53, or a string such as \"4KiB\"");
    return copy_text(config, format_number(number_from_real(member->valuedouble)).text, text);
}

static enum status read_rules(struct config *config, const cJSON *object, text_array *rules)
{
    if (!cJSON_IsObject(object))
        return reject_key(config, object, "wrong value for", "give an object of metrics");
    TRY(check_keys(config, object, NULL, ""));
    for (const cJSON *member = object->child; member; member = member->next) {
        const char *rule;
        TRY(value_text(config, member, &rule));
        TRY(arena_format(config->arena, &rule, "%s=%s", member->string, rule));
        TRY(ARRAY_PUSH(config->arena, *rules, rule));
    }
    return STATUS_OK;
}

static enum status read_strings(struct config *config, const cJSON *list, text_array *strings)
{
    const cJSON *word = cJSON_IsArray(list) ? list->child : NULL;
    for (; word && cJSON_IsString(word); word = word->next) {
        const char *copy;
        TRY(copy_text(config, word->valuestring, &copy));
        TRY(ARRAY_PUSH(config->arena, *strings, copy));
    }
    if (word || strings->count == 0)
        return reject_key(config, list, "wrong value for", "give a list of strings");
    return STATUS_OK;
}

enum status shell_command(struct arena *arena, const char *script, text_array *command)
{
    *command = (text_array){0};
    TRY(ARRAY_PUSH(arena, *command, "/bin/sh"));
    TRY(ARRAY_PUSH(arena, *command, "-c"));
    TRY(arena_format(arena, &script, "%s", script));
    return ARRAY_PUSH(arena, *command, script);
}

static enum status read_setting(struct config *config, const cJSON *member,
                                struct workload *workload)
{
    struct slice key = slice_of(member->string);
    if (slice_is(key, "command"))
        return read_strings(config, member, &workload->command);
    if (slice_is(key, "build"))
        return cJSON_IsString(member)
                   ? shell_command(config->arena, member->valuestring, &workload->build)
                   : read_strings(config, member, &workload->build);
    if (slice_is(key, "skip"))
        return cJSON_IsArray(member) && !member->child
                   ? STATUS_OK
                   : read_strings(config, member, &workload->skips);
    if (slice_is(key, "max_allocated_bytes"))
        return value_text(config, member, &workload->max_allocated_bytes);
    if (slice_is(key, "max"))
        return read_rules(config, member, &workload->bounds);
    if (slice_is(key, "threshold"))
        return read_rules(config, member, &workload->thresholds);
    if (!cJSON_IsBool(member))
        return reject_key(config, member, "wrong value for", "give true or false");
    *(slice_is(key, "require_witness") ? &workload->requires_witness
                                       : &workload->allows_empty_baseline) =
        cJSON_IsTrue(member) ? SETTING_ON : SETTING_OFF;
    return STATUS_OK;
}

/* The defaults take every key but the first. */
static enum status read_workload(struct config *config, const cJSON *object, bool is_defaults,
                                 struct workload *workload)
{
    static const char *const keys[] = {"command",
                                       "build",
                                       "max_allocated_bytes",
                                       "require_witness",
                                       "max",
                                       "threshold",
                                       "skip",
                                       "allow_empty_baseline",
                                       NULL};
    if (!cJSON_IsObject(object))
        return reject_key(config, object, "wrong value for", "give an object of settings");
    TRY(check_keys(
        config, object, keys + is_defaults,
        "the keys are build, max_allocated_bytes, require_witness, max, threshold, skip, "
        "allow_empty_baseline, and in a workload command"));
    TRY(copy_text(config, object->string, &workload->name));
    for (const cJSON *member = object->child; member; member = member->next)
        TRY(read_setting(config, member, workload));
    return STATUS_OK;
}

static enum status read_catalog(struct config *config, struct catalog *catalog)
{
    static const char *const keys[] = {"workloads", "defaults", NULL};
    TRY(parse_file(config));
    const cJSON *root = config->root;
    if (cJSON_IsObject(root))
        TRY(check_keys(config, root, keys, "the keys are workloads and defaults"));
    const cJSON *defaults = cJSON_GetObjectItemCaseSensitive(root, "defaults");
    const cJSON *workloads = cJSON_GetObjectItemCaseSensitive(root, "workloads");
    if (defaults)
        TRY(read_workload(config, defaults, true, &catalog->defaults));
    if (defaults && !workloads)
        return STATUS_OK;
    if (!workloads || !cJSON_IsObject(workloads))
        return FAIL(STATUS_INPUT, "%s:1: expected {\"workloads\": {NAME: {...}}}", config->path);
    TRY(check_keys(config, workloads, NULL, ""));
    for (const cJSON *member = workloads->child; member; member = member->next) {
        struct workload workload = {0};
        TRY(read_workload(config, member, false, &workload));
        TRY(ARRAY_PUSH(config->arena, catalog->workloads, workload));
    }
    return STATUS_OK;
}

static enum status find_catalog(struct arena *arena, const char **path)
{
    char working[PATH_MAX];
    *path = CATALOG_FILE_NAME;
    struct slice directory = slice_of(getcwd(working, sizeof working));
    while (!file_exists(*path)) {
        if (directory.length <= 1) {
            *path = NULL;
            break;
        }
        directory = path_directory(directory);
        TRY(path_join(arena, directory, SLICE(CATALOG_FILE_NAME), path));
    }
    return STATUS_OK;
}

enum status catalog_load(struct arena *arena, const char *path, struct catalog *catalog)
{
    if (!path)
        TRY(find_catalog(arena, &path));
    *catalog = (struct catalog){.path = path};
    SCOPED(config_release) struct config config = {.arena = arena, .path = path};
    return path ? read_catalog(&config, catalog) : STATUS_OK;
}

const struct workload *catalog_find(const struct catalog *catalog, const char *name)
{
    ARRAY_EACH (workload, catalog->workloads)
        if (strcmp(workload->name, name) == 0)
            return workload;
    return NULL;
}

enum status catalog_home(struct arena *arena, const struct catalog *catalog, const char **home)
{
    struct slice directory;
    char resolved[PATH_MAX];
    *home = NULL;
    TRY(arena_copy(arena, path_directory(slice_of(catalog->path)), &directory));
    if (slice_is(directory, ".") || !realpath(directory.data, resolved))
        return STATUS_OK;
    return arena_format(arena, home, "%s", resolved);
}

enum status catalog_fail_unknown(const struct catalog *catalog, const char *name)
{
    if (!catalog->path)
        return FAIL(STATUS_USAGE,
                    "no " CATALOG_FILE_NAME " here or above defines the workload '%s'; give "
                    "--config FILE",
                    name);
    struct suggestion suggestion = {.word = slice_of(name)};
    ARRAY_EACH (workload, catalog->workloads)
        suggestion_offer(&suggestion, workload->name);
    return FAIL(STATUS_USAGE, "%s: has no workload '%s'; %s", catalog->path, name,
                suggestion_text(&suggestion, "", "add it, or name another with --workload"));
}
