/* The timeline: a row for each stream and each thread, a column for each stretch of time. */
#include "output/text/sections.h"

#include "base/text.h"

#include <inttypes.h>

enum { LABEL = 20, SHARE = 6, BRIEF_ROWS = 6, FEWEST_COLUMNS = 10, MOST_COLUMNS = 400 };

#define TONE(tone) (UINT64_C(1) << (tone))
#define ANY_TONE UINT64_MAX
#define UNOBSERVED (TONE(GP_TONE_PART + GP_PART_UNOBSERVED) | TONE(GP_TONE_UNFINISHED))
#define WAITS (TONE(GP_TONE_CALL + GP_CALL_SYNC) | TONE(GP_TONE_CALL + GP_CALL_COPY))

struct canvas {
    const struct gp_report *report;
    enum gp_scale scale;
    struct gp_grid grid; /* the terminal's */
    size_t room, left_out;
};

struct columns {
    double of[MOST_COLUMNS];
    bool any;
};

static struct canvas canvas_of(const struct gp_report *report, enum gp_scale scale, size_t room)
{
    const struct gp_grid *kept = &report->analysis->timeline->grids[scale];
    int columns =
        GP_MAX(GP_MIN(report->screen.width - LABEL - SHARE - 4, MOST_COLUMNS), FEWEST_COLUMNS);
    return (struct canvas){report, scale, gp_grid_of(kept->from, kept->to, (size_t)columns), room};
}

/* Adds what some tones cover of a lane. */
static void add_lane(struct columns *columns, const struct canvas *canvas,
                     const struct gp_process *process, struct gp_lane_key key, uint64_t tones)
{
    const struct gp_process_timeline *own =
        &canvas->report->analysis->timeline->processes[process->index];
    const struct gp_coverage *coverage = &own->coverage[canvas->scale];
    for (const struct gp_layer *layer =
             gp_coverage_layers(coverage, gp_lanes_find(&own->lanes, key));
         layer; layer = layer->next) {
        if (tones >> layer->key.tone & 1) {
            gp_layer_spread(coverage, layer, &canvas->grid, columns->of);
            columns->any = true;
        }
    }
}

static struct columns lane_columns(const struct canvas *canvas, const struct gp_process *process,
                                   struct gp_lane_key key, uint64_t tones)
{
    struct columns columns = {0};
    add_lane(&columns, canvas, process, key, tones);
    return columns;
}

static bool begin_row(struct canvas *canvas, char *label)
{
    bool fits = canvas->room > 0;
    canvas->room -= fits;
    canvas->left_out += !fits;
    if (fits) {
        FILE *out = canvas->report->screen.out;
        fputs("  ", out);
        fprintf(out, "%*s", LABEL + 1 - gp_text_print_cut(out, label, LABEL), "");
    }
    free(label);
    return fits;
}

static struct gp_lane_key lane_of(const struct gp_device_row *device,
                                  const struct gp_stream_row *stream)
{
    return (struct gp_lane_key){GP_LANE_stream, device->id,
                                gp_stream_lane_id(stream->context, stream->id)};
}

/* A bar's height is the busy share of what was observed of its column. Only a column with no work
 * at all is a dot, and only one with no gap to speak of is full. `stream` is NULL for all of them.
 */
static void draw_busy(struct canvas *canvas, char *label, const struct gp_device_row *device,
                      const struct gp_stream_row *stream)
{
    const struct gp_screen *screen = &canvas->report->screen;
    const struct gp_process *process = device->process;
    struct gp_lane_key key =
        stream ? lane_of(device, stream) : (struct gp_lane_key){GP_LANE_busy, device->id};
    struct columns busy = lane_columns(canvas, process, key, ~UNOBSERVED);
    if (!busy.any)
        free(label);
    if (!busy.any || !begin_row(canvas, label))
        return;
    struct columns collectives = lane_columns(canvas, process, key,
                                              TONE(GP_TONE_KERNEL + GP_BOUND_COMMUNICATION)),
                   unseen = lane_columns(canvas, process, (struct gp_lane_key){GP_LANE_unseen},
                                         ANY_TONE),
                   unobserved = lane_columns(
                       canvas, process, (struct gp_lane_key){GP_LANE_idle, device->id}, UNOBSERVED);
    if (stream)
        add_lane(&unobserved, canvas, process, key, UNOBSERVED);
    else
        GP_EACH (each, device->activity.streams)
            add_lane(&unobserved, canvas, process, lane_of(device, each), UNOBSERVED);
    double column_ns = (double)canvas->grid.column_ns, total = 0, observed = 0;
    gp_screen_style(screen, GP_GREEN);
    for (size_t i = 0; i < canvas->grid.columns; i++) {
        double ns = fmin(busy.of[i], column_ns),
               missed = fmin(fmax(unseen.of[i], unobserved.of[i]), column_ns - ns),
               share = ns / (column_ns - missed);
        fputs(collectives.of[i] > ns / 2 ? "c"
              : ns == 0                  ? (missed > 0 ? "?" : gp_bars[0])
                                         : gp_bars[share >= 0.97 ? 8 : 1 + (int)(share * 7)],
              screen->out);
        total += ns;
        observed += column_ns - missed;
    }
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fprintf(screen->out, "%*s\n", SHARE, GP_SHARE(total / observed));
}

static void draw_thread(struct canvas *canvas, const struct gp_process *process,
                        const struct gp_thread_row *thread)
{
    const struct gp_analysis *analysis = canvas->report->analysis;
    const struct gp_lane_key of_calls = {GP_LANE_calls, 0, thread->id};
    struct columns waits = lane_columns(canvas, process, of_calls, WAITS),
                   calls = lane_columns(canvas, process, of_calls, ~WAITS),
                   ranges =
                       lane_columns(canvas, process,
                                    (struct gp_lane_key){GP_LANE_ranges, 0, thread->id}, ANY_TONE);
    if (!(waits.any || calls.any || ranges.any) ||
        !begin_row(canvas, gp_format("%s%s %" PRIu64, gp_process_words(analysis, process).text,
                                     thread->name ? gp_text(analysis->job, thread->name) : "thread",
                                     thread->id)))
        return;
    struct columns blocked =
                       lane_columns(canvas, process,
                                    (struct gp_lane_key){GP_LANE_blocked, 0, thread->id}, ANY_TONE),
                   unseen = lane_columns(canvas, process, (struct gp_lane_key){GP_LANE_unseen},
                                         ANY_TONE);
    double half = (double)canvas->grid.column_ns / 2;
    for (size_t i = 0; i < canvas->grid.columns; i++)
        fputs(waits.of[i] > half     ? "w"
              : blocked.of[i] > half ? "z"
              : calls.of[i] > 0      ? "|"
              : waits.of[i] > 0      ? "w"
              : unseen.of[i] > half  ? "?"
              : ranges.of[i] > 0     ? "─"
                                     : "·",
              canvas->report->screen.out);
    fputc('\n', canvas->report->screen.out);
}

static void draw_streams(struct canvas *canvas, const struct gp_device_row *device)
{
    const struct gp_analysis *analysis = canvas->report->analysis;
    int siblings = 0;
    GP_EACH (other, gp_process_row_of(analysis, device->process)->devices)
        siblings += *other && (*other)->activity.operations;
    struct gp_words owner = siblings > 1 ? gp_gpu_words(analysis, device->gpu)
                                         : gp_process_words(analysis, device->process);
    GP_EACH (stream, device->activity.streams) {
        const char *name = stream->name ? gp_text(analysis->job, stream->name)
                           : stream->is_default && !*owner.text ? "(default)"
                                                                : "";
        draw_busy(canvas,
                  gp_format("%s%sstream %" PRIu64 " %s", owner.text, siblings > 1 ? " " : "",
                            stream->id, name),
                  device, stream);
    }
}

static void draw(const struct gp_report *report, enum gp_scale scale, size_t room)
{
    const struct gp_analysis *analysis = report->analysis;
    struct canvas canvas = canvas_of(report, scale, room);
    const struct gp_grid *grid = &canvas.grid;
    gp_screen_heading(&report->screen, "Timeline%s: %s from %s, %s per column",
                      scale == GP_CLOSE_UP ? " of two steps" : "", GP_TIME(grid->to - grid->from),
                      gp_moment_words(analysis->job, grid->from).text, GP_TIME(grid->column_ns));
    GP_EACH (device, analysis->devices) {
        if ((*device)->activity.streams.count > 1 && room > BRIEF_ROWS)
            draw_busy(&canvas, gp_format("%s, all", gp_gpu_words(analysis, (*device)->gpu).text),
                      *device, NULL);
        draw_streams(&canvas, *device);
    }
    GP_EACH (process, analysis->processes)
        GP_EACH (thread, (*process)->threads)
            draw_thread(&canvas, (*process)->process, thread);
    if (canvas.left_out)
        fprintf(report->screen.out, "  and %zu more rows: --view timeline --top 0\n",
                canvas.left_out);
}

static bool misses_time(const struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    bool misses = analysis->trust->paused_ns || analysis->whole.parts[GP_PART_UNOBSERVED] ||
                  analysis->incidents.count;
    GP_EACH (process, job->processes)
        misses |= (*process)->losses.count || (*process)->begin > job->from ||
                  (*process)->end < gp_selected_end(job);
    return misses;
}

/* Its time may fall in a long pause between steps, with nothing to draw. */
static bool has_close_up(const struct gp_analysis *analysis)
{
    bool any = false;
    for (size_t i = 0; i < analysis->job->processes.count; i++)
        any |= analysis->timeline->processes[i].works_in_close_up;
    return any && analysis->timeline->grids[GP_CLOSE_UP].columns;
}

void gp_print_timeline(const struct gp_report *report, bool brief)
{
    const struct gp_analysis *analysis = report->analysis;
    bool close_up = has_close_up(analysis);
    bool uses_cuda = analysis->devices.count || gp_table_named(&analysis->tables, "calls").count;
    size_t room = brief ? BRIEF_ROWS : GP_MAX(report->top, BRIEF_ROWS + 1);
    if (!uses_cuda && !analysis->regions.count)
        return;
    if (!brief || !close_up)
        draw(report, GP_OVERVIEW, room);
    if (close_up)
        draw(report, GP_CLOSE_UP, room);
    gp_screen_style(&report->screen, GP_DIM);
    gp_screen_paragraph(
        &report->screen, "  ", "%s%s%s",
        uses_cuda ? "▁▄█ busy, · idle, | CUDA calls, w waits for GPU, z blocked, ─ in a range"
                  : "─ in a range, · outside any",
        analysis->steady->bound_ns[GP_BOUND_COMMUNICATION] ? ", c collective" : "",
        misses_time(analysis) ? ", ? not observed" : "");
    gp_screen_style(&report->screen, GP_PLAIN_STYLE);
}

/* A full bar stands for `top`. */
static void draw_memory(const struct gp_report *report, const struct gp_device_row *device,
                        enum gp_lane_kind kind, const char *label, uint64_t peak, uint64_t top)
{
    FILE *out = report->screen.out;
    struct canvas canvas = canvas_of(report, GP_OVERVIEW, 1);
    struct columns levels =
        lane_columns(&canvas, device->process, (struct gp_lane_key){kind, device->id}, ANY_TONE);
    fprintf(out, "  %-13s", label);
    for (size_t i = 0; i < canvas.grid.columns; i++)
        fputs(gp_bars[(int)ceil(8 * fmin(fmax(levels.of[i] - 1, 0) / (double)top, 1))], out);
    fprintf(out, " %s\n", GP_SIZE(peak));
}

void gp_print_memory_line(const struct gp_report *report, const struct gp_device_row *device)
{
    const struct gp_memory_use *memory = &device->memory;
    uint64_t reserved = GP_MAX(memory->tensors.peak_reserved_bytes, 1);
    if (memory->tensors.gpu) {
        draw_memory(report, device, GP_LANE_reserved, "reserved", reserved, reserved);
        draw_memory(report, device, GP_LANE_tensors, "allocated",
                    memory->tensors.peak_allocated_bytes, reserved);
    } else {
        draw_memory(report, device, GP_LANE_allocated, "over the run", memory->peak_bytes,
                    memory->peak_bytes);
    }
}

void gp_view_timeline(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    gp_print_timeline(report, false);
    struct gp_table table = {"<Device|Context|Stream|Operations|Kernels|Busy|Share|~Name"};
    GP_EACH (device, analysis->devices) {
        GP_EACH_SHOWN (stream, (*device)->activity.streams, report) {
            gp_table_text(&table, gp_gpu_words(analysis, (*device)->gpu).text);
            gp_table_cell(&table, "%" PRIu64, stream->context);
            gp_table_cell(&table, "%" PRIu64, stream->id);
            gp_table_text(&table, GP_NUMBER(stream->operations));
            gp_table_text(&table, GP_NUMBER(stream->kernels));
            gp_table_text(&table, GP_TIME(stream->busy_ns));
            gp_table_text(&table,
                          GP_SHARE(gp_ratio(stream->busy_ns, GP_OBSERVED(&(*device)->split_ns))));
            gp_table_text(&table, gp_text(analysis->job, stream->name));
        }
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Streams");
    gp_table_print(&table, &report->screen);
}
