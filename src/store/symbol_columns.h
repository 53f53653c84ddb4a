/* The stored numbers of the symbol sections, which their encoder and decoder share. */
#pragma once

#include "model/profile.h"

enum {
    STRING_TEXT = 1
};

enum {
    FUNCTION_NAME = 1,
    FUNCTION_LINKAGE_IS_NAME = 2,
    FUNCTION_LINKAGE_NAME = 3,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

enum {
    FRAME_FUNCTION = 1,
    FRAME_CALLER = 2,
    FRAME_LINE = 3,
    FRAME_COLUMN = 4,
};

enum {
    PLACE_FLAGS = 1,
    PLACE_MAPPING = 2,
    PLACE_OFFSET = 3,
    PLACE_FRAME = 4,
    PLACE_OBJECT_BIAS = 5,
    PLACE_SYMBOL_ADDRESS = 6,
    PLACE_SYMBOL = 7,
    PLACE_JIT_MODULE = 8,
    PLACE_REASON = 9,
};

enum {
    PLACE_IS_RETURN_ADDRESS = 1,
    PLACE_IS_JIT = 2,
    PLACE_IS_FOLDED = 4,
    PLACE_HAS_OBJECT_ADDRESS = 8,
    PLACE_IS_BY_FRAMES = 16,
};

enum {
    MAPPING_FLAGS = 1,
    MAPPING_ORDINAL = 2,
    MAPPING_SIZE = 3,
    MAPPING_FILE_OFFSET = 4,
    MAPPING_INODE = 5,
    MAPPING_PROBLEM = 6,
    MAPPING_TEXTS = 7,
};

enum {
    MAPPING_HAS_FUNCTIONS = 1,
    MAPPING_HAS_FILENAMES = 2,
    MAPPING_HAS_LINE_NUMBERS = 4,
    MAPPING_HAS_INLINE_FRAMES = 8,
};

enum {
    TAG_KEY = 1,
    TAG_TEXT = 2,
    TAG_NUMBER = 3,
    TAG_UNIT = 4,
    TAG_NEXT = 5,
};

/* A reason is stored as its position here. */
static const enum unresolved stored_reasons[] = {
    UNRESOLVED_NONE,           UNRESOLVED_BINARY_MISSING,
    UNRESOLVED_BINARY_CHANGED, UNRESOLVED_BINARY_UNREADABLE,
    UNRESOLVED_NO_MAPPING,     UNRESOLVED_NO_FILE,
    UNRESOLVED_NO_SEGMENT,     UNRESOLVED_NO_SYMBOL,
};
_Static_assert(COUNT_OF(stored_reasons) == UNRESOLVED_COUNT, "add the new reason at the end");
