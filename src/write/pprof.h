/* Gzipped pprof. */
#pragma once

#include "write/writer.h"

enum status pprof_write(struct writing *writing);
