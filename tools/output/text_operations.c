/* Every operation in order, with the gap before it. */
#include "output/text.h"

#include "analysis/observer.h"
#include "base/text.h"

#include <inttypes.h>

static void print_operation(void *context, const struct gp_seen_operation *seen)
{
    const struct gp_report *report = context;
    const struct gp_analysis *analysis = report->analysis;
    FILE *out = report->screen.out;
    char *stream = gp_format("%s:%" PRIu64, gp_device_words(analysis, seen->device).text,
                             seen->stream->key.id);
    char *what = seen->kernel
                     ? gp_format("%s", gp_kernel_name(report, seen->kernel))
                     : gp_format("[%s, %s]", gp_copy_names[seen->copy_kind], GP_SIZE(seen->bytes));
    if (seen->operation->graph)
        gp_append(&what, " (graph %" PRIu64 ")", seen->operation->graph);
    int used = fprintf(out, "%14s", gp_moment_words(analysis, seen->operation->start).text);
    struct gp_words times[] = {
        seen->gap_ns == UINT64_MAX ? (struct gp_words){"-"} : gp_time_words((double)seen->gap_ns),
        gp_time_words((double)(seen->operation->end - seen->operation->start))};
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
    if (report->analysis->devices.count)
        fprintf(report->screen.out, "%14s %10s %10s  %-16s %s\n", "Start", "Gap before", "Duration",
                "Stream", "Operation");
    return gp_analysis_replay(report->analysis,
                              &(struct gp_observer){(void *)report, .operation = print_operation});
}
