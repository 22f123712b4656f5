/* The views of kernels: their times by name and by shape, their bounds and their occupancy. */
#include "output/text/sections.h"

#include "base/text.h"
#include "tables/kernels/words.h"

#include <inttypes.h>
#include <math.h>

#define INDENT "        "

enum { FAMILIES = 6, SHAPES = 5 };

static struct gp_words dimensions(uint64_t x, uint64_t y, uint64_t z)
{
    struct gp_words words;
    snprintf(words.text, sizeof words.text,
             z > 1   ? "%u×%u×%u"
             : y > 1 ? "%u×%u"
                     : "%u",
             (unsigned)x, (unsigned)y, (unsigned)z);
    return words;
}

#define GRID(shape) (dimensions((shape).grid_x, (shape).grid_y, (shape).grid_z).text)
#define BLOCK(shape) (dimensions((shape).block_x, (shape).block_y, (shape).block_z).text)

static char *verdict_of(const struct gp_kernel_row *row, bool with_occupancy)
{
    char *text = gp_format("%s", gp_bound_words[row->bound]);
    if (row->basis == GP_MEASURED)
        gp_append(&text, " (measured%s%s): %s %s, %s %s",
                  row->pooled_share >= 0.5 ? " on similar shapes" : "",
                  row->borderline ? ", borderline" : "", gp_sm_unit_words(row->sm_unit),
                  GP_SHARE(row->sm_throughput), row->memory_unit, GP_SHARE(row->memory_throughput));
    else if (row->basis)
        gp_append(&text, " (%s): %s", gp_basis_names[row->basis], row->clue);
    else
        gp_append(&text, ": %s", row->note);
    if (!with_occupancy || !row->occupancy.known)
        return text;
    /* A sampled figure can pass the limit by its error. */
    double most = row->occupancy.theoretical, achieved = row->occupancy.achieved;
    if (isnan(achieved))
        gp_append(&text, "; occupancy up to %s", GP_SHARE(most));
    else
        gp_append(&text, "; occupancy %s of a possible %s", GP_SHARE(fmin(achieved, most)),
                  GP_SHARE(most));
    if (most < 1)
        gp_append(&text, " (limited by %s)", gp_limiter_names[row->occupancy.limiter]);
    return text;
}

static void print_name(const struct gp_report *report, const struct gp_kernel_row *row,
                       double share, struct gp_tally launches)
{
    const struct gp_screen *screen = &report->screen;
    char *tail = gp_format("  %s × %s", GP_NUMBER(launches.count),
                           GP_TIME(gp_ratio(launches.ns, launches.count)));
    fprintf(screen->out, "  %5s ", GP_SHARE(share));
    gp_screen_style(screen, GP_CYAN);
    gp_text_print_cut(screen->out, gp_kernel_name(report, row),
                      report->full_names
                          ? INT32_MAX
                          : GP_MAX(screen->width - (int)strlen(INDENT) - gp_text_width(tail), 8));
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fprintf(screen->out, "%s\n", tail);
    free(tail);
}

static char *verdict_of_shapes(const struct gp_kernel_group *group)
{
    char *text = gp_format("%s shapes, %s", GP_NUMBER(group->shapes), gp_bound_words[group->bound]);
    if (group->bound_share < 0.995)
        gp_append(&text, " for %s of its time", GP_SHARE(group->bound_share));
    if (group->basis == GP_MEASURED)
        gp_append(&text, " (measured%s): %s %s, %s %s",
                  group->pooled_share >= 0.5 ? " on similar shapes" : "",
                  gp_sm_unit_words(group->sm_unit), GP_SHARE(group->sm_throughput),
                  group->memory_unit, GP_SHARE(group->memory_throughput));
    else if (group->basis)
        gp_append(&text, " (%s): %s", gp_basis_names[group->basis], group->typical->clue);
    else
        gp_append(&text, ": %s", group->typical->note);
    return text;
}

void gp_print_kernel_group(const struct gp_report *report, const struct gp_kernel_group *group)
{
    print_name(report, group->typical, group->share,
               group->steady_count ? (struct gp_tally){group->steady_ns, group->steady_count}
                                   : (struct gp_tally){group->total_ns, group->count});
    /* Occupancy holds back only a latency-bound kernel. */
    bool may_matter = group->bound == GP_BOUND_LATENCY || group->bound == GP_BOUND_UNKNOWN;
    char *verdict =
        group->shapes > 1 ? verdict_of_shapes(group) : verdict_of(group->typical, may_matter);
    if (group->early_ns > group->total_ns / 10)
        gp_append(&verdict, "; it starts early and waits %s per launch, which is not counted",
                  GP_TIME(gp_ratio(group->early_ns, group->count)));
    bool family = group->family && group->bound != GP_BOUND_COMMUNICATION;
    gp_screen_paragraph(&report->screen, INDENT, "%s%s%s",
                        family ? gp_family_names[group->family] : "", family ? "; " : "", verdict);
    free(verdict);
}

/* Says nothing where one family has all the time. */
static void print_families(const struct gp_report *report, int most)
{
    const struct gp_steady_row *steady = report->analysis->steady;
    uint64_t left[GP_FAMILY_COUNT];
    memcpy(left, steady->family_ns, sizeof left);
    char *text = NULL;
    int shown = 0;
    for (; shown < most; shown++) {
        int largest = 0;
        for (int family = 1; family < GP_FAMILY_COUNT; family++)
            largest = left[family] > left[largest] ? family : largest;
        double share = gp_ratio(left[largest], steady->kernel_ns);
        if (!(share >= 0.01))
            break;
        gp_append(&text, "%s%s %s", text ? ", " : "", gp_family_names[largest], GP_SHARE(share));
        left[largest] = 0;
    }
    if (shown > 1)
        gp_screen_paragraph(&report->screen, "  By family: ", "%s", text);
    free(text);
}

/* A kernel with this share of the time is shown however many have more. */
#define NEVER_LEFT_OUT 0.15
#define NEGLIGIBLE 0.01

void gp_print_top_kernels(const struct gp_report *report, size_t most)
{
    const gp_kernel_groups *groups = &report->analysis->steady_groups;
    if (!groups->count)
        return;
    gp_screen_heading(&report->screen, "Top kernels by share of kernel time (%s in total)",
                      GP_NUMBER(groups->count));
    for (size_t i = 0; i < groups->count && (i < most || groups->items[i]->share >= NEVER_LEFT_OUT);
         i++)
        if (!i || groups->items[i]->share >= NEGLIGIBLE)
            gp_print_kernel_group(report, groups->items[i]);
    print_families(report, FAMILIES);
}

static void print_sites(const struct gp_screen *screen, const gp_site_share_list *sites)
{
    char *text = NULL;
    GP_EACH (each, *sites)
        gp_append(&text, "%s%s, %s", text ? "; " : "", each->site->text, GP_SHARE(each->share));
    if (text)
        gp_screen_paragraph(screen, INDENT, "Its time by call site: %s.", text);
    free(text);
}

static void print_shapes(const struct gp_report *report, const struct gp_kernel_group *group)
{
    gp_kernel_rows rows = {0};
    GP_EACH (row, group->rows)
        if ((*row)->steady_ns)
            *GP_ADD(rows) = *row;
    GP_SORT(rows, gp_most_steady_time_first);
    size_t shown = GP_MIN(rows.count, report->top == SIZE_MAX ? SIZE_MAX : SHAPES);
    for (size_t i = 0; i < shown; i++) {
        const struct gp_kernel_row *row = rows.items[i];
        char *verdict = verdict_of(row, true);
        gp_screen_paragraph(&report->screen, INDENT "- ", "grid %s, block %s: %s × %s; %s",
                            GRID(row->shape), BLOCK(row->shape), GP_NUMBER(row->steady_count),
                            GP_TIME(gp_ratio(row->steady_ns, row->steady_count)), verdict);
        free(verdict);
    }
    if (shown < rows.count)
        gp_screen_paragraph(&report->screen, INDENT "- ", "and %s more; --top 0 shows all",
                            GP_NUMBER(rows.count - shown));
    free(rows.items);
}

void gp_view_shapes(const struct gp_report *report)
{
    const gp_kernel_groups *groups = &report->analysis->steady_groups;
    gp_screen_heading(&report->screen, "Kernels by name, with their launch shapes");
    print_families(report, GP_FAMILY_COUNT);
    GP_EACH_SHOWN (group, *groups, report) {
        gp_print_kernel_group(report, *group);
        print_sites(&report->screen, &(*group)->sites);
        print_shapes(report, *group);
    }
    gp_print_rest(report, groups->count);
}

static void print_evidence(const struct gp_screen *screen, const struct gp_kernel_row *row)
{
    static const struct {
        enum gp_metric metric;
        const char *name;
    } units[] = {{GP_METRIC_tensor, "tensor"}, {GP_METRIC_fp32, "FP32"},
                 {GP_METRIC_fp64, "FP64"},     {GP_METRIC_issue, "instruction issue"},
                 {GP_METRIC_dram, "DRAM"},     {GP_METRIC_l2, "L2"},
                 {GP_METRIC_l1, "L1"},         {GP_METRIC_shared, "shared memory"}};
    char *text = gp_format("grid %s, block %s. ", GRID(row->shape), BLOCK(row->shape));
    if (row->basis == GP_MEASURED) {
        gp_append(&text, "Share of each peak (%s samples, ±%.0f points):", GP_NUMBER(row->samples),
                  row->error * 100);
        for (size_t i = 0, shown = 0; i < GP_COUNT(units); i++)
            if (!isnan(row->metrics.of[units[i].metric]))
                gp_append(&text, "%s %s %.0f%%", shown++ ? "," : "", units[i].name,
                          row->metrics.of[units[i].metric] * 100);
        gp_append(&text, ". ");
        if (row->pooled_share > 0)
            gp_append(&text, "For %s of its time, the samples come from similar launch shapes. ",
                      GP_SHARE(row->pooled_share));
    }
    if (row->note && row->basis)
        gp_append(&text, "%s: %s.", row->basis == GP_MEASURED ? "Note" : "Not measured", row->note);
    gp_screen_paragraph(screen, INDENT, "%s", text);
    free(text);
}

void gp_view_bounds(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    gp_screen_heading(&report->screen, "What bounds each kernel");
    char *shares = NULL;
    for (int bound = 1; bound <= GP_BOUND_COUNT; bound++)
        if (analysis->steady->bound_ns[bound % GP_BOUND_COUNT])
            gp_append(&shares, "%s%s %s", shares ? ", " : "",
                      gp_bound_names[bound % GP_BOUND_COUNT],
                      GP_SHARE(gp_ratio(analysis->steady->bound_ns[bound % GP_BOUND_COUNT],
                                        analysis->steady->kernel_ns)));
    if (shares)
        gp_screen_paragraph(&report->screen, "  ", "Share of kernel time in the steady state: %s.",
                            shares);
    free(shares);
    GP_EACH_SHOWN (row, analysis->kernels, report) {
        print_name(report, *row, (*row)->share,
                   (struct gp_tally){(*row)->own_ns, (*row)->durations.count});
        char *verdict = verdict_of(*row, true);
        gp_screen_paragraph(&report->screen, INDENT, "%s", verdict);
        free(verdict);
        print_evidence(&report->screen, *row);
        if ((*row)->advice)
            gp_screen_paragraph(&report->screen, INDENT, "%s", (*row)->advice);
    }
    gp_print_rest(report, analysis->kernels.count);
}

/* A full name is never cut. */
static void print_table(const struct gp_report *report, struct gp_table *table)
{
    struct gp_screen screen = report->screen;
    screen.width = report->full_names ? INT32_MAX / 32 : screen.width;
    gp_table_print(table, &screen);
    gp_print_rest(report, report->analysis->kernels.count);
}

void gp_view_kernels(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    uint64_t whole = 0, early = 0;
    GP_EACH (row, analysis->kernels) {
        whole += (*row)->durations.total;
        early += (*row)->early_ns;
    }
    bool waits = early > whole / 100;
    struct gp_table table = {waits ? GP_STATISTICS "|Own|?Grid|~Kernel"
                                   : GP_STATISTICS "|?Grid|~Kernel"};
    GP_EACH_SHOWN (row, analysis->kernels, report) {
        gp_table_statistics(&table, &(*row)->durations, whole);
        if (waits)
            gp_table_text(&table, GP_SHARE(gp_ratio((*row)->own_ns, whole - early)));
        gp_table_text(&table, GRID((*row)->shape));
        gp_table_text(&table, gp_kernel_name(report, *row));
    }
    gp_screen_heading(&report->screen, "Kernels, by name and launch shape");
    print_table(report, &table);
    if (waits)
        gp_screen_paragraph(&report->screen, "  ",
                            "Some kernels start early and wait for the one before them. Own is a "
                            "kernel's share without those waits.");
}

void gp_view_occupancy(const struct gp_report *report)
{
    struct gp_table table = {"Theoretical|Achieved|<Limiter|Waves|Tail|?Grid|?Block|?Registers|?"
                             "Shared|?~Problem|~Kernel"};
    GP_EACH_SHOWN (each, report->analysis->kernels, report) {
        const struct gp_kernel_row *row = *each;
        char *trouble = NULL;
        for (int flag = 0; flag < GP_OCCUPANCY_FLAGS; flag++)
            if (row->occupancy.flags >> flag & 1)
                gp_append(&trouble, "%s%s", trouble ? ", " : "", gp_occupancy_flag_words[flag]);
        gp_table_text(&table, GP_SHARE(row->occupancy.theoretical));
        gp_table_text(&table, GP_SHARE(row->occupancy.achieved));
        gp_table_text(&table, row->occupancy.theoretical < 1
                                  ? gp_limiter_names[row->occupancy.limiter]
                                  : "-");
        gp_table_cell(&table, isnan(row->occupancy.waves) ? "-" : "%.2f", row->occupancy.waves);
        gp_table_text(&table, GP_SHARE(row->occupancy.tail));
        gp_table_text(&table, GRID(row->shape));
        gp_table_text(&table, BLOCK(row->shape));
        gp_table_cell(&table, "%" PRIu64, row->shape.registers);
        gp_table_text(&table, GP_SIZE(row->shared_bytes));
        gp_table_text(&table, trouble);
        gp_table_text(&table, gp_kernel_name(report, row));
        free(trouble);
    }
    gp_screen_heading(&report->screen, "Occupancy");
    print_table(report, &table);
}
