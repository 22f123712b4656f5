/* The timeline: a row for each stream and each thread, a column for each stretch of time. */
#include "output/text.h"

#include "base/text.h"

#include <inttypes.h>

enum { LABEL = 20, SHARE = 6, BRIEF_ROWS = 6 };

struct canvas {
    const struct gp_report *report;
    int scale;
    size_t room, left_out;
};

unsigned gp_timeline_columns(int width)
{
    return (unsigned)GP_MAX(GP_MIN(width - LABEL - SHARE - 4, 400), 10);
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

static uint64_t covered_in(const struct gp_track *track, int scale, unsigned column)
{
    return track->covered[scale] ? track->covered[scale][column] : 0;
}

/* A bar's height is the busy share of what was observed of its column. Only a column with no work
 * at all is a dot, and only one with no gap to speak of is full. */
static void draw_busy(struct canvas *canvas, char *label, const struct gp_track *track,
                      const struct gp_track *collectives, const struct gp_device_use *device)
{
    const struct gp_analysis *analysis = canvas->report->analysis;
    const struct gp_screen *screen = &canvas->report->screen;
    const struct gp_scale *scale = &analysis->scales[canvas->scale];
    if (!begin_row(canvas, label))
        return;
    uint64_t total = 0, unseen = 0;
    gp_screen_style(screen, GP_GREEN);
    for (unsigned i = 0; i < analysis->options.columns; i++) {
        uint64_t ns = covered_in(track, canvas->scale, i);
        uint64_t missed = GP_MAX(covered_in(&device->unobserved, canvas->scale, i),
                                 covered_in(&device->process->paused, canvas->scale, i));
        missed = GP_MIN(missed, scale->column_ns - GP_MIN(ns, scale->column_ns));
        double share = gp_ratio(ns, scale->column_ns - missed);
        fputs(covered_in(collectives, canvas->scale, i) > ns / 2 ? "c"
              : !ns                                              ? (missed ? "?" : gp_bars[0])
                    : gp_bars[share >= 0.97 ? 8 : 1 + (int)(share * 7)],
              screen->out);
        total += ns;
        unseen += missed;
    }
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fprintf(screen->out, "%*s\n", SHARE,
            GP_SHARE(gp_ratio(total,
                              scale->to - scale->from - GP_MIN(unseen, scale->to - scale->from))));
}

static const char *mark_of(const struct gp_process *process, const struct gp_thread_use *thread,
                           int scale, unsigned column, uint64_t column_ns)
{
    uint64_t ns[GP_ACTIVITY_COUNT];
    for (int i = 0; i < GP_ACTIVITY_COUNT; i++)
        ns[i] = covered_in(&thread->tracks[i], scale, column);
    return ns[GP_IN_WAIT] > column_ns / 2                                ? "w"
           : ns[GP_IN_OS] > column_ns / 2                                ? "z"
           : ns[GP_IN_CALL]                                              ? "|"
           : ns[GP_IN_WAIT]                                              ? "w"
           : covered_in(&process->paused, scale, column) > column_ns / 2 ? "?"
           : ns[GP_IN_RANGE]                                             ? "─"
                                                                         : "·";
}

static void draw_thread(struct canvas *canvas, const struct gp_process *process,
                        const struct gp_thread_use *thread)
{
    const struct gp_analysis *analysis = canvas->report->analysis;
    bool active = false;
    for (int i = GP_IN_RANGE; i <= GP_IN_WAIT; i++)
        active |= thread->tracks[i].covered[canvas->scale] != NULL;
    if (!active ||
        !begin_row(canvas,
                   gp_format("%s%s %" PRIu32, gp_process_words(analysis, process).text,
                             *gp_thread_name(analysis, thread) ? gp_thread_name(analysis, thread)
                                                               : "thread",
                             thread->id)))
        return;
    for (unsigned i = 0; i < analysis->options.columns; i++)
        fputs(mark_of(process, thread, canvas->scale, i, analysis->scales[canvas->scale].column_ns),
              canvas->report->screen.out);
    fputc('\n', canvas->report->screen.out);
}

static void draw_streams(struct canvas *canvas, const struct gp_device_use *device)
{
    const struct gp_analysis *analysis = canvas->report->analysis;
    int siblings = 0;
    GP_EACH (other, device->process->devices)
        siblings += *other && (*other)->operations;
    struct gp_words owner = siblings > 1 ? gp_device_words(analysis, device)
                                         : gp_process_words(analysis, device->process);
    GP_EACH (each, device->streams) {
        const struct gp_stream_use *stream = *each;
        const char *name = stream->name                         ? gp_text(analysis, stream->name)
                           : stream->is_default && !*owner.text ? "(default)"
                                                                : "";
        if (stream->track.covered[canvas->scale])
            draw_busy(canvas,
                      gp_format("%s%sstream %" PRIu64 " %s", owner.text, siblings > 1 ? " " : "",
                                stream->key.id, name),
                      &stream->track, &stream->collectives, device);
    }
}

static void draw(const struct gp_report *report, int scale, size_t room)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_scale *span = &analysis->scales[scale];
    struct canvas canvas = {report, scale, room};
    gp_screen_heading(&report->screen, "Timeline%s: %s from %s, %s a column",
                      scale == GP_CLOSE_UP ? " of two steps" : "", GP_TIME(span->to - span->from),
                      gp_moment_words(analysis, span->from).text, GP_TIME(span->column_ns));
    GP_EACH (device, analysis->devices) {
        if ((*device)->streams.count > 1 && room > BRIEF_ROWS)
            draw_busy(&canvas, gp_format("%s, all", gp_device_words(analysis, *device).text),
                      &(*device)->track, &(struct gp_track){0}, *device);
        draw_streams(&canvas, *device);
    }
    GP_EACH (process, analysis->processes)
        GP_EACH (thread, (*process)->threads)
            draw_thread(&canvas, *process, *thread);
    if (canvas.left_out)
        fprintf(report->screen.out, "  and %zu more rows: --view timeline --top 0\n",
                canvas.left_out);
}

void gp_print_timeline(const struct gp_report *report, bool brief)
{
    const struct gp_analysis *analysis = report->analysis;
    bool close_up = analysis->scales[GP_CLOSE_UP].column_ns;
    if (!analysis->devices.count && !analysis->regions.count && !analysis->calls.count)
        return;
    if (!brief || !close_up)
        draw(report, GP_OVERVIEW, brief ? BRIEF_ROWS : GP_MAX(report->top, BRIEF_ROWS + 1));
    if (close_up)
        draw(report, GP_CLOSE_UP, brief ? BRIEF_ROWS : GP_MAX(report->top, BRIEF_ROWS + 1));
    gp_screen_style(&report->screen, GP_DIM);
    gp_screen_paragraph(
        &report->screen, "  ", "%s%s%s",
        analysis->devices.count || analysis->calls.count
            ? "▁▄█ busy, · idle, | CUDA calls, w waits for GPU, z blocked, ─ in a range"
            : "─ in a range, · outside any",
        analysis->bound_ns[GP_BOUND_COMMUNICATION] ? ", c collective" : "",
        analysis->trust.paused_ns || analysis->whole.parts[GP_PART_UNOBSERVED] ? ", ? not observed"
                                                                               : "");
    gp_screen_style(&report->screen, GP_PLAIN_STYLE);
}

void gp_view_timeline(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    gp_print_timeline(report, false);
    struct gp_table table = {"<Device|Context|Stream|Operations|Kernels|Busy|Of span|~Name"};
    GP_EACH (device, analysis->devices) {
        GP_EACH_SHOWN (stream, (*device)->streams, report) {
            gp_table_text(&table, gp_device_words(analysis, *device).text);
            gp_table_cell(&table, "%" PRIu64, (*stream)->key.context);
            gp_table_cell(&table, "%" PRIu64, (*stream)->key.id);
            gp_table_text(&table, GP_NUMBER((*stream)->operations));
            gp_table_text(&table, GP_NUMBER((*stream)->kernels));
            gp_table_text(&table, GP_TIME((*stream)->busy_ns));
            gp_table_text(&table,
                          GP_SHARE(gp_ratio((*stream)->busy_ns, GP_OBSERVED(&(*device)->whole))));
            gp_table_text(&table, gp_text(analysis, (*stream)->name));
        }
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Streams");
    gp_table_print(&table, &report->screen);
}
