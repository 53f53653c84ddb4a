#include "wasm/job.h"

#include "codec/json_write.h"

extern const char wasm_host_supervisor[], wasm_host_snapshot[], wasm_host_server[],
    wasm_host_guest[], wasm_host_wasi[], wasm_host_tree[], wasm_host_pointers[], wasm_host_go[],
    wasm_host_python[];

static void put_sources(struct json_writer *json)
{
    json_open(json, "sources", '{');
    json_put_text(json, "./loader.js", wasm_host_loader);
    json_put_text(json, "./supervisor.js", wasm_host_supervisor);
    json_put_text(json, "./snapshot.js", wasm_host_snapshot);
    json_put_text(json, "./server.js", wasm_host_server);
    json_put_text(json, "./guest.js", wasm_host_guest);
    json_put_text(json, "./wasi.js", wasm_host_wasi);
    json_put_text(json, "./tree.js", wasm_host_tree);
    json_put_text(json, "./pointers.js", wasm_host_pointers);
    json_put_text(json, "./go.js", wasm_host_go);
    json_put_text(json, "./python.js", wasm_host_python);
    json_close(json, '}');
}

static void put_options(struct json_writer *json, const struct guest_options *options)
{
    json_open(json, "arguments", '[');
    ARRAY_EACH (argument, options->arguments)
        json_put_text(json, NULL, *argument);
    json_close(json, ']');
    json_open(json, "environment", '{');
    ARRAY_EACH (entry, options->environment) {
        struct slice name, value;
        slice_cut(slice_of(*entry), '=', &name, &value);
        json_put_key(json, name);
        json_put_string(json, NULL, value);
    }
    json_close(json, '}');
    json_open(json, "mounts", '{');
    ARRAY_EACH (mount, options->mounts) {
        json_put_key(json, mount->guest);
        json_put_string(json, NULL, mount->host);
    }
    json_close(json, '}');
    json_put_bool(json, "iowait", options->counts_waiting);
    if (!options->listen_host)
        return;
    json_open(json, "listen", '{');
    json_put_text(json, "host", options->listen_host);
    json_put_unsigned(json, "port", options->listen_port);
    json_close(json, '}');
}

/* A frame has one size from the end of the prologue on, and so at the function's last call. */
static int32_t go_frame_bytes(const struct plan *plan, uint32_t function)
{
    const struct planned_function *planned = &plan->functions[function];
    struct go_function found;
    if (planned->role == ROLE_GO_OUTERMOST || !wasm_go_function(plan->symbols, function, &found))
        return -1;
    uint32_t last_call = planned->slot_count > 1 ? planned->slot_count - 2 : 0;
    return go_stack_bytes(&plan->symbols->go, &found, last_call);
}

static void put_go_layout(struct json_writer *json, const struct plan *plan)
{
    int64_t allocator = -1;
    json_open(json, "go", '{');
    json_put_signed(json, "addressBias",
                    GO_FIRST_FUNCTION - (int64_t)plan->module->imported_functions);
    json_open(json, "frameBytes", '[');
    for (uint32_t i = 0; i < plan->module->functions.count; i++) {
        json_put_signed(json, NULL, go_frame_bytes(plan, i));
        allocator = plan->functions[i].role == ROLE_GO_ALLOCATOR ? i : allocator;
    }
    json_close(json, ']');
    json_put_signed(json, "allocator", allocator);
    json_close(json, '}');
}

static void put_plan(struct json_writer *json, const struct plan *plan)
{
    uint32_t function_count = plan->module->functions.count;
    json_put_bool(json, "cpu", plan->measures.cpu);
    json_put_bool(json, "memory", plan->measures.memory);
    json_put_bool(json, "inuse", plan->measures.inuse);
    json_put_unsigned(json, "importCount", plan->module->imported_functions);
    json_open(json, "pages", '{');
    json_put_unsigned(json, "initial", plan->pages.initial);
    json_put_unsigned(json, "maximum", plan->pages.maximum);
    json_put_unsigned(json, "allowed", MIN(plan->pages.maximum, GUEST_PAGES_MAX));
    json_close(json, '}');
    json_open(json, "pseudo", '{');
    json_put_unsigned(json, "root", function_count + PSEUDO_ROOT);
    json_put_unsigned(json, "caller", function_count + PSEUDO_CALLER);
    json_put_unsigned(json, "firstCode", function_count + PSEUDO_FIRST_CODE);
    json_close(json, '}');
    json_open(json, "slotCounts", '[');
    for (uint32_t i = 0; i < function_count; i++)
        json_put_unsigned(json, NULL, plan->functions[i].slot_count);
    json_close(json, ']');
    if (plan->language == GUEST_GO)
        put_go_layout(json, plan);
    if (plan->language != GUEST_PYTHON)
        return;
    json_open(json, "python", '{');
    for (enum python_field field = 0; field < PYTHON_FIELD_COUNT; field++)
        if (python_field_name(field))
            json_put_unsigned(json, python_field_name(field), plan->python.fields[field]);
    json_close(json, '}');
}

enum status job_describe(struct arena *arena, const struct plan *plan,
                         const struct guest_options *options, int module, int channel,
                         struct slice *job)
{
    struct output output;
    output_init_memory(&output, arena);
    struct json_writer json = json_begin(&output);
    json_put_signed(&json, "module", module);
    json_put_signed(&json, "channel", channel);
    put_sources(&json);
    put_options(&json, options);
    put_plan(&json, plan);
    json_close(&json, '}');
    return output_contents(&output, job);
}
