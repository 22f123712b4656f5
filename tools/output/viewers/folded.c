/* Folded stacks: a line for each, with its frames joined by ';' and then its GPU time in ns. */
#include "output/report.h"

#include "analysis/sources/flame.h"
#include "base/error.h"

#include <inttypes.h>

static void put_stack(FILE *out, const struct gp_flame_frame *frame)
{
    if (frame->parent->parent) {
        put_stack(out, frame->parent);
        fputc(';', out);
    }
    for (const char *at = frame->name; *at; at++)
        if (*at == ';')
            fputs("\\x3b", out);
        else
            fputc(*at, out);
}

static void put_children(FILE *out, const struct gp_flame_frame *frame)
{
    GP_EACH (each, frame->children) {
        if ((*each)->is_idle)
            continue;
        if ((*each)->own_ns) {
            put_stack(out, *each);
            fprintf(out, " %" PRIu64 "\n", (*each)->own_ns);
        }
        put_children(out, *each);
    }
}

bool gp_write_folded(const struct gp_report *report)
{
    if (!report->analysis->source_ns)
        return gp_error("folded stacks are weighted by GPU time, and the selected part of the "
                        "trace has none. `--view regions` shows the host's time.");
    struct gp_flame flame = gp_flame_of(report->analysis, report->full_names);
    put_children(report->screen.out, flame.root);
    gp_flame_free(&flame);
    return true;
}
