/* Every operation in order, with the gap before it. */
#include "output/text/sections.h"

#include "base/text.h"

#include <inttypes.h>

static void print_operation(void *context, const struct gp_event *event)
{
    const struct gp_report *report = context;
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    const struct gp_kernel_row *kernel =
        work->kernel ? gp_kernel_row_of(analysis, work->kernel->id) : NULL;
    if (work->kernel && !kernel)
        return;
    FILE *out = report->screen.out;
    char *stream = gp_format("%s:%" PRIu64, gp_gpu_words(analysis, operation->stream->gpu).text,
                             operation->stream->key.id);
    char *what = kernel
                     ? gp_format("%s", gp_kernel_name(report, kernel))
                     : gp_format("[%s, %s]", gp_copy_names[work->copy_kind], GP_SIZE(work->bytes));
    if (operation->record->graph)
        gp_append(&what, " (graph %" PRIu64 ")", operation->record->graph);
    int used = fprintf(out, "%14s", gp_moment_words(analysis->job, work->start).text);
    uint64_t gap_ns = operation->from - GP_MIN(operation->from, operation->edges.stream_free_at);
    struct gp_words times[] = {operation->edges.previous ? gp_time_words((double)gap_ns)
                                                         : (struct gp_words){"-"},
                               gp_time_words((double)(work->end - work->start))};
    for (size_t i = 0; i < GP_COUNT(times); i++, used += 11)
        fprintf(out, "%*s%s", 11 - gp_text_width(times[i].text), "", times[i].text);
    used += fprintf(out, "  %-16s ", stream);
    gp_text_print_cut(out, what,
                      report->full_names ? INT32_MAX : GP_MAX(report->screen.width - used, 16));
    fputc('\n', out);
    free(stream);
    free(what);
}

bool gp_print_operations(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    if (analysis->devices.count)
        fprintf(report->screen.out, "%14s %10s %10s  %-16s %s\n", "Start", "Gap before", "Duration",
                "Stream", "Operation");
    return gp_analysis_send_events(
        analysis, 0, analysis->processes.count,
        &(struct gp_event_sink){GP_ON_OPERATIONS, print_operation, (void *)report});
}
