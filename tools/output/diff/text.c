/* The root-cause report for people: one set of words and tables, for a terminal or as Markdown. */
#include "output/diff/diff.h"

#include "output/diff/markdown.h"

#include <math.h>

/* A part of the split, or a kernel, under this share of both runs is not shown. */
#define NEGLIGIBLE 0.002

struct medium {
    void (*heading)(const struct gp_screen *screen, const char *text);
    void (*item)(const struct gp_screen *screen, const char *label, const char *text);
    void (*table)(struct gp_table *table, const struct gp_screen *screen);
};

struct page {
    const struct gp_diff *diff;
    struct medium medium;
};

static void item(const struct page *page, const char *label, char *text)
{
    if (text)
        page->medium.item(&page->diff->screen, label, text);
    free(text);
}

static void section(const struct page *page, const char *heading, struct gp_table *table)
{
    if (table->cells.count)
        page->medium.heading(&page->diff->screen, heading);
    page->medium.table(table, &page->diff->screen);
}

static char *identify(const struct gp_diff *diff, int side)
{
    const struct gp_analysis *analysis = diff->comparison->sides[side];
    const char *labels =
                   gp_process_meta(analysis->job, analysis->job->processes.items[0], "labels"),
               *commit =
                   gp_process_meta(analysis->job, analysis->job->processes.items[0], "commit");
    return gp_format("%s%s%s%s%.12s", diff->names[side], labels ? ", " : "", labels ? labels : "",
                     commit ? ", commit " : "", commit ? commit : "");
}

static char *list_findings(const gp_findings *findings)
{
    char *text = NULL;
    GP_EACH (finding, *findings)
        gp_append(&text, "%s%s%s%s", text ? "; " : "", (*finding)->title,
                  (*finding)->site ? " at " : "", (*finding)->site ? (*finding)->site->text : "");
    return text;
}

static void print_story(const struct page *page)
{
    static const char *const headlines[] = {"Too few repeats to judge", "No significant change",
                                            "Faster", "Slower"};
    const struct gp_diff *diff = page->diff;
    const struct gp_comparison *comparison = diff->comparison;
    const struct gp_root_cause *cause = diff->cause;
    char *headline = gp_format("%s: %s", headlines[comparison->overall.judgement],
                               GP_CHANGE(comparison->overall.share));
    page->medium.heading(&diff->screen, headline);
    free(headline);
    item(page, "Before", identify(diff, GP_BEFORE));
    item(page, "After", identify(diff, GP_AFTER));
    item(page, "Change",
         gp_format("%s%s%s", cause->change, cause->source ? " " : "",
                   cause->source ? cause->source : ""));
    item(page, "Fixed", list_findings(&cause->gone));
    item(page, "New", list_findings(&cause->appeared));
    item(page, "Verdict",
         gp_format("%s before, %s after", gp_verdict_word(comparison->sides[GP_BEFORE]->verdict),
                   gp_verdict_word(comparison->sides[GP_AFTER]->verdict)));
    item(page, "Was", gp_format("%s", cause->symptom));
    /* It is for a finding of the run before, which does not explain a slowdown. */
    if (cause->evidence && comparison->overall.judgement != GP_SLOWER)
        item(page, "Evidence", gp_format("%s", cause->evidence));
    item(page, "Now", gp_format("%s", cause->now));
    if (!isnan(diff->limit))
        item(page, "Gate",
             diff->gate.outcome == GP_GATE_FAILED ? gp_format("Failed: %s", diff->gate.reason)
             : diff->gate.outcome == GP_GATE_CANNOT_JUDGE
                 ? gp_format("Cannot judge: %s", diff->gate.reason)
                 : gp_format("Passed; the limit is %g%%.", diff->limit * 100));
    GP_EACH (caveat, comparison->caveats)
        item(page, "Note", gp_format("%s", *caveat));
}

static void put_pair(struct gp_table *table, double before, double after)
{
    gp_table_text(table, GP_TIME(before));
    gp_table_text(table, GP_TIME(after));
    gp_table_text(table, GP_CHANGE(after / before - 1));
}

static void print_steps(const struct page *page)
{
    static const struct {
        const char *name;
        double q;
    } quantiles[] = {{"min", 0}, {"median", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}};
    const struct gp_comparison *comparison = page->diff->comparison;
    const struct gp_distribution *before = &comparison->sides[GP_BEFORE]->steps->times,
                                 *after = &comparison->sides[GP_AFTER]->steps->times;
    struct gp_table table = {"Before|After|Change|<Step"};
    for (size_t i = 0; i < GP_COUNT(quantiles); i++) {
        put_pair(&table, gp_distribution_quantile(before, quantiles[i].q),
                 gp_distribution_quantile(after, quantiles[i].q));
        gp_table_text(&table, quantiles[i].name);
    }
    char *heading = gp_format("Steady steps: %s before, %s after", GP_NUMBER(before->count),
                              GP_NUMBER(after->count));
    section(page, heading, &table);
    free(heading);
}

static bool matters(const struct gp_comparison *comparison, double before, double after)
{
    return before > NEGLIGIBLE * comparison->overall.ns[GP_BEFORE] ||
           after > NEGLIGIBLE * comparison->overall.ns[GP_AFTER];
}

static void print_split(const struct page *page, bool steps)
{
    const struct gp_comparison *comparison = page->diff->comparison;
    struct gp_table table = {"Before|After|Change|~Part"};
    for (int part = 0; part < GP_IDLE_END; part++) {
        double before = comparison->split_ns[GP_BEFORE][part],
               after = comparison->split_ns[GP_AFTER][part];
        if (!matters(comparison, before, after))
            continue;
        put_pair(&table, before, after);
        gp_table_cell(&table, "%s%s", part < GP_FIRST_IDLE ? "" : "idle: ", gp_part_words[part]);
    }
    section(page, steps ? "Where the mean step's time goes" : "Where the time goes", &table);
}

static void put_change(struct gp_table *table, const struct gp_change *change, bool before,
                       bool after)
{
    put_pair(table, before ? change->ns[GP_BEFORE] : NAN, after ? change->ns[GP_AFTER] : NAN);
    gp_table_text(table, !before  ? "new"
                         : !after ? "gone"
                         : change->judgement == GP_UNJUDGED
                             ? "too few"
                             : gp_judgement_names[change->judgement]);
}

static void print_phases(const struct page *page)
{
    const struct gp_comparison *comparison = page->diff->comparison;
    struct gp_table table = {"Before|After|Change|<Result|<Phase"};
    GP_EACH (phase, comparison->phases) {
        const struct gp_phase_row *before = phase->rows[GP_BEFORE], *after = phase->rows[GP_AFTER];
        put_change(&table, &phase->change, before, after);
        gp_table_text(&table, (before ? before : after)->name);
    }
    section(page, "The step of each phase", &table);
}

static void print_kernels(const struct page *page, bool steps)
{
    const struct gp_comparison *comparison = page->diff->comparison;
    struct gp_table table = {"Before|After|Change|<Result|?Launches|?<Bound|~Kernel"};
    size_t rows = 0;
    GP_EACH (kernel, comparison->kernels) {
        const struct gp_kernel_row *before = kernel->rows[GP_BEFORE],
                                   *after = kernel->rows[GP_AFTER],
                                   *either = after ? after : before;
        if (!either ||
            !matters(comparison, kernel->change.ns[GP_BEFORE], kernel->change.ns[GP_AFTER]) ||
            rows++ >= page->diff->top)
            continue;
        put_change(&table, &kernel->change, before, after);
        gp_table_cell(&table, "%.0f → %.0f", kernel->launches[GP_BEFORE],
                      kernel->launches[GP_AFTER]);
        if (before && after && before->bound != after->bound)
            gp_table_cell(&table, "%s → %s", gp_bound_names[before->bound],
                          gp_bound_names[after->bound]);
        else
            gp_table_text(&table, gp_bound_names[either->bound]);
        gp_table_text(&table, either->short_name);
    }
    section(page,
            steps ? "Kernels in a step, the largest change first"
                  : "Kernels, the largest change first",
            &table);
}

static void print_sources(const struct page *page, const gp_source_changes *rows,
                          const char *titles, const char *what)
{
    const struct gp_comparison *comparison = page->diff->comparison;
    struct gp_table table = {titles};
    size_t shown = 0;
    GP_EACH (row, *rows) {
        const double *ns = row->change.ns;
        if (!matters(comparison, ns[GP_BEFORE], ns[GP_AFTER]) || shown++ >= page->diff->top)
            continue;
        put_change(&table, &row->change, ns[GP_BEFORE] > 0, ns[GP_AFTER] > 0);
        gp_table_text(&table, row->kind);
        gp_table_text(&table, row->name);
    }
    char *heading = gp_format("%s%s, the largest change first", what,
                              comparison->measure == GP_BY_STEP ? " in a step" : "");
    section(page, heading, &table);
    free(heading);
}

static void print_regions(const struct page *page)
{
    const struct gp_comparison *comparison = page->diff->comparison;
    struct gp_table table = {"Before|After|Change|<Result|~Region"};
    for (size_t i = 0; i < GP_MIN(comparison->regions.count, page->diff->top); i++) {
        const struct gp_region_change *row = &comparison->regions.items[i];
        put_change(&table, &row->change, row->regions[GP_BEFORE], row->regions[GP_AFTER]);
        gp_table_text(&table, row->path);
    }
    section(page, "Regions on the host, mean time per call", &table);
}

static bool print(const struct gp_diff *diff, struct medium medium)
{
    const struct page page = {diff, medium};
    bool steps = diff->comparison->measure == GP_BY_STEP;
    print_story(&page);
    if (diff->comparison->phases.count > 1)
        print_phases(&page);
    if (steps)
        print_steps(&page);
    print_split(&page, steps);
    print_sources(&page, &diff->comparison->operators,
                  "Before|After|Change|<Result|<Pass|~Operator", "Operators");
    print_sources(&page, &diff->comparison->modules, "Before|After|Change|<Result|~Class|~Module",
                  "Modules");
    print_kernels(&page, steps);
    print_regions(&page);
    return true;
}

static void terminal_heading(const struct gp_screen *screen, const char *text)
{
    gp_screen_heading(screen, "%s", text);
}

static void terminal_item(const struct gp_screen *screen, const char *label, const char *text)
{
    char *lead = gp_format("  %-12s", label);
    gp_screen_paragraph(screen, lead, "%s", text);
    free(lead);
}

bool gp_write_diff_text(const struct gp_diff *diff)
{
    return print(diff, (struct medium){terminal_heading, terminal_item, gp_table_print});
}

bool gp_write_diff_markdown(const struct gp_diff *diff)
{
    return print(diff, (struct medium){gp_markdown_heading, gp_markdown_item, gp_markdown_table});
}
