/* Which parts of a timeline to keep span by span, when there is no room for all of it. */
#ifndef GP_WINDOWS_H
#define GP_WINDOWS_H

#include "analysis/lanes.h"

/* Something that a reader will want to look at. */
struct gp_sight {
    const char *why;
    struct gp_example example;
    bool opens; /* fit to be the first thing shown */
};

typedef GP_LIST(struct gp_sight) gp_sights;

struct gp_window {
    uint64_t from, to;
};

struct gp_windows {
    bool whole;                             /* everything fits, and the lists are empty */
    GP_LIST(struct gp_process *) processes; /* those that have the windows */
    GP_LIST(struct gp_window) list;         /* in order, and apart */
};

/* Adds the analysis's own sights after those that are there: hangs, typical steps, the slowest
 * step, the longest gap, the peak of memory and the end. */
void gp_sights_add_usual(const struct gp_analysis *analysis, gp_sights *sights);

/* Keeps about `bytes` of packed spans, round the sights, of which the first matter most. Reads the
 * inputs again, and says why if it returns false. Either way `windows` must be freed. */
bool gp_windows_choose(struct gp_windows *windows, const struct gp_analysis *analysis,
                       const gp_sights *sights, uint64_t bytes);

bool gp_windows_include(const struct gp_windows *windows, const struct gp_process *process);
bool gp_windows_touch(const struct gp_windows *windows, uint64_t start, uint64_t end);

void gp_windows_free(struct gp_windows *windows);

#endif
