/* Our own tables, which the CSV and SQLite outputs share (docs/exports.md). Columns are only ever
 * added, at the end. */
#ifndef GP_SHEETS_H
#define GP_SHEETS_H

#include "output/report.h"
#include "output/value.h"

/* Takes a table row by row. The values last for the call. */
struct gp_rows_out {
    void *context;
    void (*row)(void *context, const struct gp_value *values, size_t count);
};

#define GP_ROW(out, ...)                                        \
    do {                                                        \
        const struct gp_value values_[] = {__VA_ARGS__};        \
        (out)->row((out)->context, values_, GP_COUNT(values_)); \
    } while (0)

struct gp_sheet {
    const char *name, *columns; /* joined by commas */
    void (*fill)(const struct gp_report *report, const struct gp_rows_out *out);
};

/* The last has no name. */
extern const struct gp_sheet gp_sheets[];

#endif
