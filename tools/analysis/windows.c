#include "analysis/windows.h"

#include "analysis/lane_summary.h"

enum { COLUMNS = 1 << 18, MOST_PROCESSES = 8 };

/* What a span costs besides its times and its amount: its lane, its name and its correlation. */
enum { BITS_TO_NAME = 8 };

/* The bits of the spans that start, and that end, before each column. */
struct scales {
    struct gp_grid grid;
    uint64_t *started, *ended;
    uint64_t total;
    bool chosen; /* whether the process being read is one that gets windows */
};

static void add_sight(gp_sights *sights, const char *why, const struct gp_process *process,
                      uint64_t time, uint64_t ns)
{
    if (process && time)
        *GP_ADD(*sights) = (struct gp_sight){why, {process, time, ns}};
}

void gp_sights_add_usual(const struct gp_analysis *analysis, gp_sights *sights)
{
    const struct gp_process *first = analysis->processes.items[0];
    const struct gp_process *failed = gp_failed_process(analysis);
    const struct gp_scale *close_up = &analysis->scales[GP_CLOSE_UP];
    const struct gp_step *step = &analysis->steps.slowest[0];
    const struct gp_gap *gap = &analysis->gaps[0];
    uint64_t from = GP_MAX(first->steady_from, analysis->from),
             to = GP_MIN(first->steady_to, gp_lanes_end(analysis));
    if (failed && failed->incident.last_end)
        *GP_ADD(*sights) = (struct gp_sight){
            "The last work before the failure", {failed, failed->incident.last_end}, true};
    if (close_up->from)
        *GP_ADD(*sights) = (struct gp_sight){
            "Typical steps", {first, close_up->from, close_up->to - close_up->from}, !failed};
    else
        add_sight(sights, "The middle of the run", first, from / 2 + to / 2, 0);
    add_sight(sights, "The slowest step", step->process, step->start, step->ns);
    if (gap->ns)
        add_sight(sights, "The longest gap", gap->device->process, gap->start, gap->ns);
    if (analysis->devices.count)
        add_sight(sights, "The peak of memory", analysis->devices.items[0]->process,
                  analysis->devices.items[0]->memory.peak_time, 0);
    add_sight(sights, "The end", first, GP_MIN(first->end, gp_lanes_end(analysis)), 0);
}

static uint64_t bits_in(uint64_t value)
{
    return value ? 64 - (uint64_t)__builtin_clzll(value) : 0;
}

static void weigh(void *context, const struct gp_lane_span *span)
{
    struct scales *scales = context;
    uint64_t until = span->lane->strand->until;
    uint64_t bits = BITS_TO_NAME +
                    bits_in(GP_MAX(until, span->start) - GP_MIN(until, span->start)) +
                    bits_in(span->end - span->start) + bits_in(span->amount);
    scales->total += bits;
    if (scales->chosen) {
        scales->started[gp_grid_column(&scales->grid, span->start) + 1] += bits;
        scales->ended[gp_grid_column(&scales->grid, span->end) + 1] += bits;
    }
}

bool gp_windows_include(const struct gp_windows *windows, const struct gp_process *process)
{
    GP_EACH (chosen, windows->processes)
        if (*chosen == process)
            return true;
    return windows->whole;
}

static void choose_process(struct gp_windows *windows, const struct gp_process *process)
{
    if (windows->processes.count < MOST_PROCESSES && !gp_windows_include(windows, process))
        *GP_ADD(windows->processes) = (struct gp_process *)process;
}

static bool weigh_job(struct scales *scales, const struct gp_windows *windows,
                      const struct gp_analysis *analysis, uint64_t bits)
{
    GP_EACH (process, analysis->processes) {
        scales->chosen = gp_windows_include(windows, *process);
        if ((scales->chosen || scales->total <= bits) &&
            !gp_lanes_replay(analysis, *process, &(struct gp_lane_reader){scales, weigh}))
            return false;
    }
    for (size_t column = 1; column <= COLUMNS; column++) {
        scales->started[column] += scales->started[column - 1];
        scales->ended[column] += scales->ended[column - 1];
    }
    return true;
}

/* Widens a window from where the sight begins for as long as it fits: first over the sight, then
 * both ways. Returns the bits that it takes. */
static uint64_t open_window(struct gp_windows *windows, const struct scales *scales,
                            const struct gp_sight *sight, uint64_t bits)
{
    const struct gp_grid *grid = &scales->grid;
    size_t from = gp_grid_column(grid, sight->example.time), to = from;
    size_t sight_end = gp_grid_column(grid, sight->example.time + sight->example.ns) + 1;
    for (bool grew = true; grew;) {
        grew = to < COLUMNS && scales->started[to + 1] - scales->ended[from] <= bits;
        to += grew;
        if (to >= sight_end && from && scales->started[to] - scales->ended[from - 1] <= bits) {
            from--;
            grew = true;
        }
    }
    if (from == to)
        return 0;
    *GP_ADD(windows->list) =
        (struct gp_window){grid->from + from * grid->column_ns, grid->from + to * grid->column_ns};
    return scales->started[to] - scales->ended[from];
}

static int earliest_first(const void *a, const void *b)
{
    return GP_ORDER(((const struct gp_window *)a)->from, ((const struct gp_window *)b)->from);
}

static void merge_windows(struct gp_windows *windows)
{
    GP_SORT(windows->list, earliest_first);
    struct gp_window *list = windows->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < windows->list.count; i++) {
        if (kept && list[i].from <= list[kept - 1].to)
            list[kept - 1].to = GP_MAX(list[kept - 1].to, list[i].to);
        else
            list[kept++] = list[i];
    }
    windows->list.count = kept;
}

bool gp_windows_choose(struct gp_windows *windows, const struct gp_analysis *analysis,
                       const gp_sights *sights, uint64_t bytes)
{
    *windows = (struct gp_windows){0};
    if (analysis->straggler)
        choose_process(windows, analysis->straggler->process);
    GP_EACH (sight, *sights)
        choose_process(windows, sight->example.process);
    GP_EACH (process, analysis->processes)
        choose_process(windows, *process);

    uint64_t left = 8 * bytes;
    struct scales scales = {gp_grid_of(analysis, COLUMNS),
                            gp_allocate(COLUMNS + 1, sizeof(uint64_t)),
                            gp_allocate(COLUMNS + 1, sizeof(uint64_t))};
    bool ok = weigh_job(&scales, windows, analysis, left);
    if (scales.total <= left) {
        windows->whole = true;
        windows->processes.count = 0;
    } else if (scales.started[COLUMNS] <= left) {
        *GP_ADD(windows->list) = (struct gp_window){analysis->from, gp_lanes_end(analysis)};
    } else {
        for (size_t i = 0; i < sights->count; i++)
            left -= open_window(windows, &scales, &sights->items[i], left / (sights->count - i));
        merge_windows(windows);
    }
    free(scales.started);
    free(scales.ended);
    return ok;
}

bool gp_windows_touch(const struct gp_windows *windows, uint64_t start, uint64_t end)
{
    GP_EACH (window, windows->list)
        if (start < window->to && end >= window->from)
            return true;
    return windows->whole;
}

void gp_windows_free(struct gp_windows *windows)
{
    free(windows->processes.items);
    free(windows->list.items);
}
