/* The views of where the time went: idle time, steps and the host's threads. */
#include "output/text/sections.h"

#include <inttypes.h>

enum { SOURCES = 8, BARS = 4, BAR_WIDTH = 20 };

struct source {
    uint64_t ns;
    const struct gp_idle_site_row *site;
    const struct gp_range_row *range;
};

static int largest_first(const void *a, const void *b)
{
    return GP_ORDER(((const struct source *)b)->ns, ((const struct source *)a)->ns);
}

static void print_bar(const struct gp_screen *screen, enum gp_part part, double share)
{
    bool idle = part >= GP_FIRST_IDLE && part < GP_IDLE_END;
    fprintf(screen->out, "  %5s ", GP_SHARE(share));
    gp_screen_style(screen, part == GP_PART_COMPUTE ? GP_GREEN : idle ? GP_YELLOW : GP_BLUE);
    for (int i = 0; i < BAR_WIDTH; i++)
        fputs(i + 0.5 < share * BAR_WIDTH ? "█" : i ? " " : "▏", screen->out);
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fprintf(screen->out, " %s%s\n", idle ? "idle: " : "",
            part == GP_PART_UNOBSERVED ? "GPU work that is missing from the trace"
                                       : gp_part_words[part]);
}

/* Of the time that was not observed, only that in which the GPU is known to have worked is shown.
 */
void gp_print_bars(const struct gp_report *report)
{
    struct gp_split left = report->analysis->steady->split;
    left.parts[GP_PART_UNOBSERVED] = report->analysis->costs[GP_COST_UNSEEN].ns;
    uint64_t whole = gp_split_sum(&left, 0, GP_PART_COUNT);
    for (int row = 0; row < BARS; row++) {
        enum gp_part part = gp_split_largest(&left, 0, GP_PART_COUNT);
        double share = gp_ratio(left.parts[part], whole);
        if (!(share >= 0.01))
            break;
        left.parts[part] = 0;
        print_bar(&report->screen, part, share);
    }
}

static void print_parts(const struct gp_report *report, const char *title,
                        const struct gp_split *steady, const struct gp_split *whole)
{
    struct gp_table table = {"Steady state|Share|Whole run|Share|~Part"};
    for (int part = 0; part <= GP_PART_COUNT; part++) {
        bool total = part == GP_PART_COUNT;
        if (!total && !whole->parts[part])
            continue;
        for (const struct gp_split *split = steady; split; split = split == steady ? whole : NULL) {
            uint64_t span = gp_split_sum(split, 0, GP_PART_COUNT),
                     ns = total ? span : split->parts[part];
            gp_table_text(&table, GP_TIME(ns));
            gp_table_text(&table, GP_SHARE(gp_ratio(ns, span)));
        }
        gp_table_cell(&table, "%s%s", part >= GP_FIRST_IDLE && part < GP_IDLE_END ? "idle: " : "",
                      total ? "total" : gp_part_words[part]);
    }
    gp_screen_heading(&report->screen, "Where the time went on %s", title);
    gp_table_print(&table, &report->screen);
}

static void print_sources(const struct gp_report *report, bool by_site)
{
    const struct gp_analysis *analysis = report->analysis;
    GP_LIST(struct source) sources = {0};
    if (by_site)
        GP_EACH (site, analysis->idle_sites)
            *GP_ADD(sources) = (struct source){(*site)->idle_ns, *site};
    else
        GP_EACH (range, analysis->ranges)
            *GP_ADD(sources) = (struct source){(*range)->totals.idle_ns, .range = *range};
    GP_SORT(sources, largest_first);

    struct gp_table table = {by_site ? "Idle|Share|<Mostly|~Call site"
                                     : "Idle|Share|~Range of the next launch"};
    for (size_t i = 0;
         i < GP_MIN(sources.count, GP_MIN(report->top, SOURCES)) && sources.items[i].ns; i++) {
        const struct source *source = &sources.items[i];
        gp_table_text(&table, GP_TIME(source->ns));
        gp_table_text(&table,
                      GP_SHARE(gp_ratio(source->ns, GP_OBSERVED(&analysis->steady->split))));
        if (by_site) {
            gp_table_text(&table, gp_part_words[source->site->cause]);
            gp_table_text(&table, source->site->site->text);
        } else {
            char *name = gp_range_name(analysis->job, source->range->node);
            gp_table_text(&table, name);
            free(name);
        }
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Idle time in the steady state, by %s",
                          by_site ? "call site" : "range");
    gp_table_print(&table, &report->screen);
    free(sources.items);
}

static void print_gaps(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {analysis->devices.count > 1
                                 ? "Gap|At|<Device|~Cause|~Call|?~Range|~Call site"
                                 : "Gap|At|~Cause|~Call|?~Range|~Call site"};
    GP_EACH_SHOWN (each, analysis->gaps, report) {
        const struct gp_gap_row *gap = *each;
        char *path = gp_range_path(analysis->job, gap->region);
        gp_table_text(&table, GP_TIME(gap->duration_ns));
        gp_table_text(&table, gp_moment_words(analysis->job, gap->start_ns).text);
        if (analysis->devices.count > 1)
            gp_table_text(&table, gp_gpu_words(analysis, gap->gpu).text);
        gp_table_text(&table, gp_part_words[gap->cause]);
        gp_table_cell(&table, "%s%s",
                      gap->cause == GP_IDLE_HOST && gap->call && !gap->blocked_in ? "before " : "",
                      gp_text(analysis->job, gap->blocked_in ? gap->blocked_in : gap->call));
        gp_table_text(&table, path);
        gp_table_text(&table, gap->site ? gap->site->text : NULL);
        free(path);
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "The longest idle gaps in the steady state");
    gp_table_print(&table, &report->screen);
}

void gp_view_idle(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    GP_EACH_SHOWN (device, analysis->devices, report)
        print_parts(report, gp_gpu_words(analysis, (*device)->gpu).text,
                    &(*device)->steady_split_ns, &(*device)->split_ns);
    print_sources(report, false);
    print_sources(report, true);
    print_gaps(report);
}

void gp_view_threads(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"Share|Time|<State|~Thread"};
    GP_EACH_SHOWN (process, analysis->processes, report) {
        GP_EACH (thread, (*process)->threads) {
            uint64_t whole = 0;
            GP_EACH (state, thread->states_ns)
                whole += state->ns;
            GP_EACH (state, thread->states_ns) {
                gp_table_text(&table, GP_SHARE(gp_ratio(state->ns, whole)));
                gp_table_text(&table, GP_TIME(state->ns));
                gp_table_text(&table, gp_text(analysis->job, state->state));
                gp_table_cell(&table, "%s%s %" PRIu64,
                              gp_process_words(analysis, (*process)->process).text,
                              gp_text(analysis->job, thread->name), thread->id);
            }
        }
    }
    gp_screen_heading(&report->screen, "Threads that feed the GPU, sampled in the steady state");
    gp_screen_paragraph(&report->screen, "  ",
                        table.cells.count
                            ? "A thread that spins in a CUDA synchronisation counts as running."
                            : "None was sampled.");
    gp_table_print(&table, &report->screen);
}
