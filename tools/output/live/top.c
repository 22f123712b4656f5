#include "output/live/top.h"

#include <inttypes.h>
#include <math.h>

enum { KERNELS_WITHOUT_HEIGHT = 5 };

static struct gp_words who(const struct gp_live_metrics *metrics)
{
    struct gp_words words;
    snprintf(words.text, sizeof words.text, "%s %ld", metrics->rank < 0 ? "pid" : "rank",
             metrics->rank < 0 ? (long)metrics->pid : metrics->rank);
    return words;
}

static struct gp_words age_of(const struct gp_top_view *view, const struct gp_live_metrics *metrics)
{
    struct gp_words words;
    uint64_t seconds = (view->now - GP_MIN(view->now, metrics->heard)) / GP_SECOND;
    snprintf(words.text, sizeof words.text, "%" PRIu64 " %s",
             seconds < 120    ? seconds
             : seconds < 7200 ? seconds / 60
                              : seconds / 3600,
             seconds < 120    ? "s"
             : seconds < 7200 ? "min"
                              : "h");
    return words;
}

static struct gp_words power_of(const struct gp_live_gpu *gpu)
{
    struct gp_words words = {"-"};
    if (!isnan(gpu->power_w))
        snprintf(words.text, sizeof words.text, "%.0f W", gpu->power_w);
    return words;
}

static struct gp_words memory_of(const struct gp_live_gpu *gpu)
{
    return gp_size_words(isnan(gpu->memory_used) ? gpu->allocated : gpu->memory_used);
}

/* A process that is not running has no figures here, where they would pass for current ones. */
static void add_row(struct gp_table *table, const struct gp_top_view *view,
                    const struct gp_live_metrics *metrics, const struct gp_live_gpu *gpu)
{
    static const struct gp_live_gpu unknown = {
        .sm_active = NAN, .power_w = NAN, .memory_used = NAN, .allocated = NAN};
    bool running = metrics->life == GP_RUNNING,
         marked = view->height && view->processes->count > 1 &&
                  metrics == view->processes->items + view->chosen;
    gp_table_cell(table, "%s%s", who(metrics).text, marked ? " *" : "");
    gp_table_cell(table, gpu ? "%" PRIu64 : "-", gpu ? gpu->id : 0);
    if (running)
        gp_table_text(table, gp_verdict_word(&metrics->verdict));
    else
        gp_table_cell(table, "(%s, %s)", gp_life_names[metrics->life], age_of(view, metrics).text);
    gpu = gpu && running ? gpu : &unknown;
    const struct gp_split *split = &gpu->split;
    gp_table_text(table, GP_SHARE(gp_busy_share(split)));
    gp_table_text(table, GP_TIME(running ? metrics->step_ns : NAN));
    gp_table_text(table, GP_SHARE(gpu->sm_active));
    gp_table_text(table, power_of(gpu).text);
    gp_table_text(table, memory_of(gpu).text);
    gp_table_text(table,
                  GP_SHARE(gp_ratio(GP_OBSERVED(split), gp_split_sum(split, 0, GP_PART_COUNT))));
    gp_table_text(table, metrics->host);
}

static size_t rows_of(const struct gp_live_metrics *metrics)
{
    return GP_MAX(metrics->gpus.count, 1);
}

/* A third of the screen, and always the chosen process. */
static void print_processes(const struct gp_screen *screen, const struct gp_top_view *view)
{
    const struct gp_live_metrics *all = view->processes->items;
    size_t room = view->height ? (size_t)GP_MAX(view->height / 3, 1) : SIZE_MAX,
           first = view->chosen, end = first + 1, rows = rows_of(all + first);
    while (first && rows + rows_of(all + first - 1) <= room)
        rows += rows_of(all + --first);
    while (end < view->processes->count && rows + rows_of(all + end) <= room)
        rows += rows_of(all + end++);
    struct gp_table table = {
        "<Process|GPU|<Verdict|Busy|Step|?SM active|?Power|?Memory|?Observed|?<Host"};
    for (const struct gp_live_metrics *metrics = all + first; metrics < all + end; metrics++)
        for (size_t i = 0; i < rows_of(metrics); i++)
            add_row(&table, view, metrics, metrics->gpus.count ? metrics->gpus.items + i : NULL);
    gp_table_print(&table, screen);
    if (end - first < view->processes->count)
        fprintf(screen->out, "  and %zu more\n", view->processes->count - (end - first));
}

static void print_idle(const struct gp_screen *screen, const struct gp_live_metrics *metrics)
{
    struct gp_split all = {0};
    GP_EACH (gpu, metrics->gpus)
        gp_split_add(&all, &gpu->split);
    char *text = NULL;
    for (uint64_t observed = GP_OBSERVED(&all); GP_IDLE(&all);) {
        enum gp_part cause = gp_split_largest(&all, GP_FIRST_IDLE, GP_IDLE_END);
        double share = gp_ratio(all.parts[cause], observed);
        if (share >= 0.01)
            gp_append(&text, "%s%s %s", text ? ", " : "", gp_part_words[cause], GP_SHARE(share));
        all.parts[cause] = 0;
    }
    if (text)
        gp_screen_paragraph(screen, "  Idle: ", "%s", text);
    free(text);
}

static void print_last_figures(const struct gp_screen *screen,
                               const struct gp_live_metrics *metrics)
{
    GP_EACH (gpu, metrics->gpus)
        gp_screen_paragraph(
            screen, "  ",
            "GPU %" PRIu64 " was busy %s; step %s, SM active %s, power %s, memory %s.", gpu->id,
            GP_SHARE(gp_busy_share(&gpu->split)), GP_TIME(metrics->step_ns),
            GP_SHARE(gpu->sm_active), power_of(gpu).text, memory_of(gpu).text);
}

static void print_detail(const struct gp_screen *screen, const struct gp_top_view *view,
                         const struct gp_live_metrics *metrics)
{
    static const char *const fates[] = {
        [GP_SILENT] = "has been silent for", [GP_ENDED] = "ended", [GP_DIED] = "died"};
    const char *basis = gp_basis_names[metrics->verdict.basis];
    if (metrics->life == GP_RUNNING)
        gp_screen_heading(screen, "%s, in the last %s", who(metrics).text,
                          GP_TIME(metrics->span_ns));
    else
        gp_screen_heading(screen, "%s %s %s%s. Not current; from its last %s:", who(metrics).text,
                          fates[metrics->life], age_of(view, metrics).text,
                          metrics->life == GP_SILENT ? "" : " ago", GP_TIME(metrics->span_ns));
    gp_screen_paragraph(screen, "  Verdict: ", "%s%s%s%s. %s", gp_verdict_word(&metrics->verdict),
                        basis ? " (" : "", basis ? basis : "", basis ? ")" : "",
                        metrics->verdict.summary);
    if (metrics->life != GP_RUNNING)
        print_last_figures(screen, metrics);
    print_idle(screen, metrics);
    const struct gp_status *status = &metrics->status;
    uint64_t lost = status->lost_by_cupti + status->lost_in_queue + status->lost_in_tables +
                    status->lost_on_disk;
    if (lost)
        fprintf(screen->out, "  Records lost so far: %s\n", GP_NUMBER(lost));

    struct gp_table table = {"Share|Mean|<Bound|?<Family|~Kernel"};
    int most = view->height ? GP_LIVE_KERNELS : KERNELS_WITHOUT_HEIGHT;
    for (const struct gp_live_kernel *kernel = metrics->kernels;
         kernel < metrics->kernels + most && kernel->name; kernel++) {
        gp_table_text(&table, GP_SHARE(kernel->share));
        gp_table_text(&table, GP_TIME(kernel->mean_ns));
        gp_table_cell(&table, "%s%s", gp_bound_names[kernel->bound],
                      kernel->basis == GP_INFERRED   ? " (inferred)"
                      : kernel->basis == GP_COMPUTED ? " (computed)"
                                                     : "");
        gp_table_text(&table, gp_family_names[kernel->family]);
        gp_table_text(&table, kernel->name);
    }
    if (table.cells.count)
        fputc('\n', screen->out);
    gp_table_print(&table, screen);
}

void gp_write_top(const struct gp_screen *screen, const struct gp_top_view *view)
{
    char *census = NULL;
    for (enum gp_life life = 0; life < GP_LIVES; life++) {
        size_t count = 0;
        GP_EACH (metrics, *view->processes)
            count += metrics->life == life;
        if (count)
            gp_append(&census, "%s%zu %s", census ? ", " : "", count, gp_life_names[life]);
    }
    gp_screen_paragraph(
        screen, "", "gpuprobe top: %s.%s%s", census ? census : "waiting for a trace",
        view->height && view->processes->count > 1 ? " ↑ and ↓ choose a process;" : "",
        view->height ? " q quits." : "");
    free(census);
    if (view->message)
        gp_screen_paragraph(screen, "", "%s", view->message);
    if (!view->processes->count)
        return;
    fputc('\n', screen->out);
    print_processes(screen, view);
    GP_EACH (metrics, *view->processes)
        if (!view->height || metrics == view->processes->items + view->chosen)
            print_detail(screen, view, metrics);
}
