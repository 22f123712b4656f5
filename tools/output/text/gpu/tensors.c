/* The part of the `memory` view that is about PyTorch's tensors. */
#include "output/text/sections.h"

enum { LINES = 10, MODULES = 6 };

static void add_sum(struct gp_table *table, const struct gp_tensor_sum *sum, uint64_t whole)
{
    gp_table_text(table, GP_SIZE(sum->bytes));
    gp_table_text(table, GP_SHARE(gp_ratio(sum->bytes, whole)));
    gp_table_text(table, GP_NUMBER(sum->count));
    gp_table_cell(table, "%s%s", sum->kinds.of[sum->kind] < sum->bytes / 10 * 9 ? "mostly " : "",
                  gp_tensor_kind_words[sum->kind]);
}

static void print_moment(const struct gp_report *report, const struct gp_tensor_moment *moment)
{
    char *kinds = gp_tensor_kinds_words(moment);
    gp_screen_paragraph(&report->screen, "  ", "By kind: %s.", kinds);
    free(kinds);
    struct gp_table lines = {"Live|Share|?Tensors|<Kind|~Allocated at"};
    for (size_t i = 0; i < GP_MIN(moment->lines.count, GP_MIN(report->top, LINES)); i++) {
        add_sum(&lines, &moment->lines.items[i].sum, moment->allocated_bytes);
        gp_table_text(&lines, gp_tensor_line_words(&moment->lines.items[i]));
    }
    gp_table_print(&lines, &report->screen);
    struct gp_table modules = {"Live|Share|?Tensors|<Kind|~Allocated by the module"};
    for (size_t i = 0; i < GP_MIN(moment->module_groups.count, GP_MIN(report->top, MODULES)); i++) {
        const struct gp_tensor_module *group = &moment->module_groups.items[i];
        add_sum(&modules, &group->sum, moment->allocated_bytes);
        gp_table_cell(&modules, "%s (%s%s%s)", group->path,
                      group->modules > 1 ? GP_NUMBER(group->modules) : "",
                      group->modules > 1 ? " × " : "", group->class);
    }
    gp_table_print(&modules, &report->screen);
}

void gp_print_tensors(const struct gp_report *report, const struct gp_tensor_memory *tensors)
{
    const struct gp_job *job = report->analysis->job;
    const struct gp_screen *screen = &report->screen;
    const struct gp_tensor_moment *peak = &tensors->at_peak, *failed = &tensors->at_failure.moment;
    if (failed->time_ns) {
        char *words = gp_tensor_failure_words(tensors);
        gp_screen_heading(screen, "Tensors at the %sfailure, at %s",
                          tensors->failures > 1 ? "last " : "",
                          gp_moment_words(job, failed->time_ns).text);
        gp_screen_paragraph(screen, "  ", "%s", words);
        print_moment(report, failed);
        free(words);
    }
    /* A peak that the failure ended has the same tables. */
    if (peak->allocated_bytes > failed->allocated_bytes + failed->allocated_bytes / 20) {
        gp_screen_heading(screen, "Tensors at %s peak, at %s",
                          peak->allocated_bytes < tensors->peak_allocated_bytes ? "a lower" : "the",
                          gp_moment_words(job, peak->time_ns).text);
        gp_screen_paragraph(screen, "  ", "%s was allocated, and %s reserved.",
                            GP_SIZE(peak->allocated_bytes), GP_SIZE(peak->reserved_bytes));
        print_moment(report, peak);
    }
}
