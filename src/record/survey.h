/* Finds out what this machine lets profctl do, by trying each thing on this process or a child of
 * its own. Nothing is changed. The findings and their words live in the caller's arena. */
#pragma once

#include "base/array.h"

struct finding {
    const char *name;
    bool is_ok;
    const char *message; /* What it allows; or else the cause, what is lost, and the remedy. */
};

typedef ARRAY(struct finding) finding_array;

enum status survey_machine(struct arena *arena, finding_array *findings);
