#include "output/text/slow_step.h"

#include "tables/slow_step.h"

void gp_print_slow_step(const struct gp_report *report, size_t most)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_screen *screen = &report->screen;
    gp_kept_steps steps = GP_ROWS_OF(&analysis->tables, gp_kept_step);
    gp_step_differences rows = GP_ROWS_OF(&analysis->tables, gp_step_difference);
    if (!steps.count)
        return;
    gp_screen_style(screen, GP_BOLD);
    fputs("Slow step", screen->out);
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fputc('\n', screen->out);
    gp_screen_paragraph(screen, "  ", "%s", steps.items[0]->summary);
    fputc('\n', screen->out);
    struct gp_table table = {"Extra time|This step|Normal step|~What differed"};
    for (size_t i = 0; i < GP_MIN(rows.count, most); i++) {
        const struct gp_step_difference *row = rows.items[i];
        char *range = gp_range_path(analysis->job, row->range);
        gp_table_text(&table, GP_TIME(row->excess_ns));
        gp_table_text(&table, GP_TIME(row->slow_ns));
        gp_table_text(&table, row->normal_ns ? GP_TIME(row->normal_ns) : "-");
        gp_table_cell(&table, "%s%s%s%s", gp_process_words(analysis, row->process).text, row->what,
                      range ? " in " : "", range ? range : "");
        free(range);
    }
    gp_table_print(&table, screen);
    fputc('\n', screen->out);
}
