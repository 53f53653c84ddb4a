/* V8's .cpuprofile, from Node and Chrome: the Profile type of the DevTools protocol. */
#pragma once

#include "read/reader.h"

bool cpuprofile_detect(const struct probe *probe);
enum status cpuprofile_read(struct reading *reading);
