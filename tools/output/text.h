/* The parts of the text report, shared among its files. */
#ifndef GP_OUTPUT_TEXT_H
#define GP_OUTPUT_TEXT_H

#include "output/report.h"

/* X(name): `--view name` is written by gp_view_name(). */
/* clang-format off */
#define GP_VIEWS(X)                                                                            \
    X(summary) X(incidents) X(findings) X(timeline) X(idle) X(steps) X(kernels) X(bounds)   \
    X(occupancy) X(calls) X(copies) X(ranges) X(regions) X(ranks) X(memory) X(threads) X(gpu) \
    X(run)
/* clang-format on */

#define GP_X(name) void gp_view_##name(const struct gp_report *report);
GP_VIEWS(GP_X)
#undef GP_X

/* Nothing, then one to eight eighths. */
extern const char *const gp_bars[9];

/* Pieces that the summary shares with the views. */
void gp_print_findings(const struct gp_report *report, size_t most);
void gp_print_timeline(const struct gp_report *report, bool brief);
void gp_print_kernel_verdict(const struct gp_report *report, const struct gp_kernel_row *row);
void gp_print_incidents(const struct gp_report *report, bool brief);
void gp_print_communication(const struct gp_report *report);
void gp_print_region_summary(const struct gp_report *report);
void gp_print_utilisation(const struct gp_report *report);
void gp_print_declared(const struct gp_report *report);
void gp_print_trust(const struct gp_report *report);

/* The `operations` view, which reads the traces again. */
bool gp_print_operations(const struct gp_report *report);

/* Says so if a list of `count` rows was cut to the report's `top`. */
void gp_print_rest(const struct gp_report *report, size_t count);

/* Adds the cells Share, Total, Count, Mean, Median, p99, Min and Max. */
#define GP_STATISTICS "Share|Total|Count|Mean|?Median|?p99|?Min|?Max"
void gp_table_statistics(struct gp_table *table, const struct gp_distribution *durations,
                         uint64_t whole);

const char *gp_thread_name(const struct gp_analysis *analysis, const struct gp_thread_use *thread);

static inline const char *gp_kernel_name(const struct gp_report *report,
                                         const struct gp_kernel_row *row)
{
    return report->full_names ? row->full_name : row->name;
}

/* The first rows of a list, as many as the report shows. */
#define GP_EACH_SHOWN(item, list, report)                \
    for (__typeof__(*(list).items) *item = (list).items; \
         item && item < (list).items + GP_MIN((list).count, (report)->top); item++)

#endif
