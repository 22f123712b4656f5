#include "analysis/lane_summary.h"

#include <math.h>

enum { CELLS_IN_ALL = 1 << 20, FEWEST_COLUMNS = 32, MOST_COLUMNS = 2048 };

struct gp_grid gp_grid_of(const struct gp_analysis *analysis, size_t columns)
{
    uint64_t span = gp_lanes_end(analysis) - analysis->from;
    return (struct gp_grid){analysis->from, (span + columns - 1) / columns, columns};
}

struct gp_grid gp_summary_grid(const struct gp_analysis *analysis)
{
    size_t lanes = 1;
    GP_EACH (process, analysis->processes)
        lanes += gp_lanes_expected(analysis, *process);
    return gp_grid_of(analysis, GP_MIN(GP_MAX(CELLS_IN_ALL / lanes, FEWEST_COLUMNS), MOST_COLUMNS));
}

void gp_lane_summary_add(struct gp_lane_summary *summary, const struct gp_grid *grid,
                         const struct gp_lane_span *span)
{
    double **covered = &summary->covered[span->tone], level = (double)span->amount;
    bool is_level = span->tone == GP_TONE_LEVEL;
    if (!*covered)
        *covered = gp_allocate(grid->columns, sizeof **covered);
    if (is_level && !summary->levels)
        summary->levels = gp_allocate(grid->columns, sizeof *summary->levels);
    summary->keeps_highest = span->lane->key.kind >= GP_LANE_allocated;
    size_t last = gp_grid_column(grid, span->end - (span->end > span->start));
    for (size_t column = gp_grid_column(grid, span->start); column <= last; column++) {
        uint64_t from = grid->from + column * grid->column_ns;
        /* A mark has no length, and must still show. */
        double ns =
            fmax(1, (double)gp_overlap(span->start, span->end, from, from + grid->column_ns));
        (*covered)[column] += ns;
        if (is_level)
            summary->levels[column] = summary->keeps_highest ? fmax(summary->levels[column], level)
                                                             : summary->levels[column] + level * ns;
    }
}

uint64_t gp_lane_summary_cell(const struct gp_lane_summary *summary, const struct gp_grid *grid,
                              unsigned tone, size_t column)
{
    double ns = summary->covered[tone][column];
    if (tone != GP_TONE_LEVEL || ns == 0)
        return (uint64_t)ceil(GP_FULL_COLUMN * fmin(1, ns / (double)grid->column_ns));
    double level = summary->levels[column] / (summary->keeps_highest ? 1 : ns);
    return 1 + (uint64_t)round(fmin(level, 0x1p52));
}

void gp_lane_summary_free(struct gp_lane_summary *summary)
{
    for (int tone = 0; tone < GP_TONE_COUNT; tone++)
        free(summary->covered[tone]);
    free(summary->levels);
}
