/* The frames at one address, innermost first: what every kind of debug information yields. */
#pragma once

#include "model/profile.h"

typedef ARRAY(struct source_frame) source_frame_array;
