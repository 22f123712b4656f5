/* The HTML pages (docs/page.md). Each is one file that needs nothing else. One thread. */
#ifndef GP_HTML_H
#define GP_HTML_H

#include "output/diff.h"
#include "output/json.h"

/* Each writes to the screen. It says why if it returns false. */
bool gp_write_html(const struct gp_report *report);
bool gp_write_diff_html(const struct gp_diff *diff);

/* The page that lists runs. It is written as they are added, and `out` must last until its end. */
struct gp_html_index {
    FILE *out, *blob;
    gp_json json;
};

/* All text must be inert. `link` is the name of the run's own page, in the same folder. */
struct gp_html_index gp_html_index_begin(FILE *out, const char *folder);
void gp_html_index_add(struct gp_html_index *index, const char *name, const char *link,
                       const struct gp_report *report);
void gp_html_index_add_unreadable(struct gp_html_index *index, const char *name,
                                  const char *reason);
void gp_html_index_end(struct gp_html_index *index);

#endif
