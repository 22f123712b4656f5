/* The summary tables of calls, copies and ranges. */
#include "output/text/sections.h"

#include <math.h>

/* From this share of peak bandwidth, few FLOPs are to be expected. */
#define BANDWIDTH_BOUND 0.5

void gp_view_calls(const struct gp_report *report)
{
    struct gp_result_table calls = gp_table_named(&report->analysis->tables, "calls");
    uint64_t whole = 0;
    for (size_t i = 0; i < calls.count; i++)
        whole += ((const struct gp_distribution *)gp_table_member(&calls, i, "durations"))->total;
    struct gp_table table = {GP_STATISTICS "|~Call"};
    for (size_t i = 0; i < GP_MIN(calls.count, report->top); i++) {
        const uint64_t *name = gp_table_member(&calls, i, "name"),
                       *failures = gp_table_member(&calls, i, "failures");
        gp_table_statistics(&table, gp_table_member(&calls, i, "durations"), whole);
        gp_table_cell(&table, *failures ? "%s (%s failed)" : "%s",
                      gp_text(report->analysis->job, *name), GP_NUMBER(*failures));
    }
    gp_screen_heading(&report->screen, "CUDA calls");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, calls.count);
}

void gp_view_copies(const struct gp_report *report)
{
    uint64_t whole = 0;
    GP_EACH (row, report->analysis->copies)
        whole += (*row)->durations.total;
    struct gp_table table = {GP_STATISTICS "|Bytes|Rate|~Operation"};
    GP_EACH (each, report->analysis->copies) {
        const struct gp_copy_row *row = *each;
        gp_table_statistics(&table, &row->durations, whole);
        gp_table_text(&table, GP_SIZE(row->bytes));
        gp_table_cell(&table, "%s/s", GP_SIZE(1e9 * gp_ratio(row->bytes, row->durations.total)));
        gp_table_cell(&table, "%s%s", row->kind, row->pageable ? ", pageable" : "");
    }
    gp_screen_heading(&report->screen, "Copies and fills");
    if (!table.cells.count)
        gp_print_rest(report, 0);
    gp_table_print(&table, &report->screen);
}

static void print_declared(const struct gp_report *report, const struct gp_range_row *row,
                           const char *name)
{
    char *text = gp_format("%s:", name);
    if (!isnan(row->mfu))
        gp_append(&text, " MFU %s", GP_SHARE(row->mfu));
    if (!isnan(row->mbu))
        gp_append(&text, "%s MBU %s", isnan(row->mfu) ? "" : ",", GP_SHARE(row->mbu));
    gp_append(&text, " (declared).");
    if (row->mfu < BANDWIDTH_BOUND &&
        fmax(row->mbu, gp_mean_of(row->totals.dram_use)) >= BANDWIDTH_BOUND)
        gp_append(&text,
                  " Low MFU is expected here: the work is bound by bandwidth, so judge it by MBU.");
    if (fmax(row->mfu, row->mbu) > 1)
        gp_append(
            &text,
            " That is above the peak, so check the declared work, or set --peak-flops for FP8.");
    gp_screen_paragraph(&report->screen, "  ", "%s", text);
    free(text);
}

void gp_print_declared(const struct gp_report *report)
{
    GP_EACH (row, report->analysis->ranges) {
        if (isnan((*row)->mfu) && isnan((*row)->mbu))
            continue;
        char *name = gp_range_name(report->analysis->job, (*row)->node);
        print_declared(report, *row, name);
        free(name);
    }
}

void gp_view_ranges(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table cpu = {GP_STATISTICS "|~Range"},
                    gpu = {"GPU time|Mean|Operations|Other threads|DRAM|Tensor|~Range"};
    GP_EACH_SHOWN (each, analysis->ranges, report) {
        const struct gp_range_row *row = *each;
        char *name = gp_range_name(analysis->job, row->node);
        if (row->open)
            gp_append(&name, " (%s left open)", GP_NUMBER(row->open));
        if (row->marks)
            gp_append(&name, " (%s marks)", GP_NUMBER(row->marks));
        /* Ranges of one name may overlap, so the share is not that of their total. */
        gp_table_statistics_at(&cpu, &row->durations, row->share);
        gp_table_text(&cpu, name);
        if (row->totals.operations) {
            gp_table_text(&gpu, GP_TIME(row->totals.gpu_ns));
            gp_table_text(&gpu, GP_TIME(gp_ratio(row->totals.gpu_ns, row->durations.count)));
            gp_table_text(&gpu, GP_NUMBER(row->totals.operations));
            gp_table_text(&gpu,
                          GP_SHARE(gp_ratio(row->totals.borrowed_gpu_ns, row->totals.gpu_ns)));
            gp_table_text(&gpu, GP_SHARE(gp_mean_of(row->totals.dram_use)));
            gp_table_text(&gpu, GP_SHARE(gp_mean_of(row->totals.tensor_use)));
            gp_table_text(&gpu, name);
        }
        free(name);
    }
    gp_screen_heading(&report->screen, "NVTX ranges on the CPU, as a share of the run");
    gp_table_print(&cpu, &report->screen);
    gp_print_rest(report, analysis->ranges.count);
    if (gpu.cells.count)
        gp_screen_heading(&report->screen,
                          "GPU work launched inside each range, and its use of the peaks");
    gp_table_print(&gpu, &report->screen);
    gp_print_declared(report);
}
