#include "record/runtime/runtime.h"

const struct runtime *const runtime_table[] = {
    &cpython_runtime,
    &node_runtime,
    &jvm_runtime,
};

const size_t runtime_count = COUNT_OF(runtime_table);
