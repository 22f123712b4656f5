/* One lane over the whole selected time, in a fixed number of columns however many spans it has. */
#ifndef GP_LANE_SUMMARY_H
#define GP_LANE_SUMMARY_H

#include "analysis/lanes.h"

struct gp_grid {
    uint64_t from, column_ns;
    size_t columns;
};

struct gp_grid gp_grid_of(const struct gp_analysis *analysis, size_t columns);

/* As fine as the number of lanes in the job allows. */
struct gp_grid gp_summary_grid(const struct gp_analysis *analysis);

static inline size_t gp_grid_column(const struct gp_grid *grid, uint64_t time)
{
    return GP_MIN((time - GP_MIN(time, grid->from)) / grid->column_ns, grid->columns - 1);
}

/* Zeroed is empty. */
struct gp_lane_summary {
    double *covered[GP_TONE_COUNT]; /* the time in each column; NULL for a tone that never came */
    double *levels;
    bool keeps_highest; /* of the levels, as suits memory; if not, their mean */
};

void gp_lane_summary_add(struct gp_lane_summary *summary, const struct gp_grid *grid,
                         const struct gp_lane_span *span);

enum { GP_FULL_COLUMN = 100 };

/* The part of a column that a tone covers, of GP_FULL_COLUMN and rounded up, or 1 more than the
 * level. So 0 always means that there was nothing. */
uint64_t gp_lane_summary_cell(const struct gp_lane_summary *summary, const struct gp_grid *grid,
                              unsigned tone, size_t column);

void gp_lane_summary_free(struct gp_lane_summary *summary);

#endif
