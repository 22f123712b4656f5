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
};

/* Each writes to the report's screen. It says why if it returns false. */
bool gp_write_text(const struct gp_report *report);
bool gp_write_json(const struct gp_report *report);

/* Says what is wrong and returns false if one of these names is no view. */
bool gp_views_are_known(const char *views);
bool gp_views_include(const char *views, const char *view);

/* How many columns the timeline gets on a screen this wide. */
unsigned gp_timeline_columns(int width);

#endif
