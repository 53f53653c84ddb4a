/* How Python's functions appear in a profile, whether CPython ran natively or as WebAssembly. */
#pragma once

#include "model/profile.h"
#include "symbolize/python/frames.h"

/* The object of a Python frame that stands among native ones. */
#define PYTHON_OBJECT "[python]"
/* Stands for the Python frames of a sample when they could not be read in time. */
#define PYTHON_UNREAD_NAME "[unread Python frames]"

/* "json.decoder.JSONDecoder.decode" for a method in the library's json/decoder.py, "script.main"
 * for a function in any other script.py, and "script" for that file's top level. */
enum status python_function_name(struct arena *arena, struct slice file, struct slice own_name,
                                 struct slice *name);
/* Why a build that python_reader_start() refused shows no Python frames. */
enum status python_version_advice(struct arena *arena, uint64_t hex_version, const char **advice);
/* Adds a location in PYTHON_OBJECT. A null `place` gives PYTHON_UNREAD_NAME. */
enum status python_add_location(struct profile *profile, const struct python_place *place,
                                uint32_t *location);
