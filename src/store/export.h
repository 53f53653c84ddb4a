/* A store as Hive-partitioned Parquet. DIRECTORY/date=DAY/NAME.parquet has a row for each sample
 * and type, and DIRECTORY/_measurements/date=DAY/NAME.parquet one for each benchmark row and
 * allocation metric. A day's file is replaced whole, so exporting again counts nothing twice. */
#pragma once

#include "io/output.h"
#include "store/store.h"

struct exporting {
    const char *directory;
    const char *name; /* of the files; no other store that shares the directory may use it */
    int64_t since_ns; /* days that end before it are left alone */
    struct diagnostics *diagnostics;

    /* Results. */
    uint64_t files, profiles, rows, measurements;
};

/* Of a loaded store. Damage is a failure, since the day's earlier file may hold what was lost. */
enum status store_export(struct store *store, struct exporting *exporting);

/* A step of store_export(): one file, of the selected entries' measurements. */
enum status export_measurements(struct store *store, struct exporting *exporting,
                                struct output *output);

/* Rounds toward the past, also before 1970. */
static inline int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}
