/* A store as Hive-partitioned Parquet: DIRECTORY/date=DAY/NAME.parquet, a row for each sample and
 * type. A day's file is replaced whole, so exporting again counts nothing twice. */
#pragma once

#include "store/store.h"

struct exporting {
    const char *directory;
    const char *name; /* of the files; no other store that shares the directory may use it */
    int64_t since_ns; /* days that end before it are left alone */
    struct diagnostics *diagnostics;

    /* Results. */
    uint64_t files, profiles, rows;
};

/* Of a loaded store. Damage is a failure, since the day's earlier file may hold what was lost. */
enum status store_export(struct store *store, struct exporting *exporting);
