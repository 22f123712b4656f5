/* What an output is given. It renders this, and works nothing out for itself. */
#ifndef GP_REPORT_H
#define GP_REPORT_H

#include "base/table.h"
#include "rules/rules.h"

struct gp_report {
    const struct gp_analysis *analysis;
    const gp_findings *findings;
    struct gp_screen screen;
    const char *views; /* of the text report, joined by commas */
    size_t top;        /* how many rows of a table to show */
    bool full_names;

    const char *table;   /* which one the CSV has; NULL for the kernels */
    const char *file;    /* the empty regular file behind the screen, for SQLite; or NULL */
    const char *trace;   /* the path that tells this job's gauges from another's */
    uint64_t max_events; /* in a timeline; 0 for no limit */
    size_t first_process, process_count; /* of a timeline; a count of 0 is all */
};

/* Each writes to the report's screen. It says why if it returns false. */
bool gp_write_text(const struct gp_report *report);
bool gp_write_json(const struct gp_report *report);
bool gp_write_csv(const struct gp_report *report);
bool gp_write_perfetto(const struct gp_report *report);
bool gp_write_chrome(const struct gp_report *report);
bool gp_write_sqlite(const struct gp_report *report);
bool gp_write_prometheus(const struct gp_report *report);

/* Says what there is and returns false if the CSV has no table of this name. */
bool gp_csv_table_is_known(const char *name);

/* Says what is wrong and returns false if one of these names is no view. */
bool gp_views_are_known(const char *views);
bool gp_views_include(const char *views, const char *view);

/* How many columns the timeline gets on a screen this wide. */
unsigned gp_timeline_columns(int width);

#endif
