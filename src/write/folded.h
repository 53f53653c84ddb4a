/* Folded stacks: "main;run;parse 12", in the order of their names. */
#pragma once

#include "write/writer.h"

enum status folded_write(struct writing *writing);
