/* The view of the inside of kernels: stall reasons, source lines and memory traffic. */
#include "output/text/sections.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

#define INDENT "        "

/* A stall with less than the first is left out, and one with less than the second has no advice. */
#define WORTH_SHOWING 0.05
#define WORTH_MENDING 0.15

static void print_reasons(const struct gp_screen *screen, const struct gp_kernel_group *group)
{
    gp_screen_paragraph(screen, INDENT,
                        "In %s samples, its warps are:", GP_NUMBER(group->stall_samples));
    GP_EACH (stall, group->stalls) {
        if (stall->share < WORTH_SHOWING)
            break;
        bool advises = stall->advice && stall->share >= WORTH_MENDING && !group->waits_by_design;
        char *lead = gp_format(INDENT "%5s ", GP_SHARE(stall->share));
        gp_screen_paragraph(screen, lead, "%s (%s).%s%s", stall->meaning, stall->reason,
                            advises ? " " : "", advises ? stall->advice : "");
        free(lead);
    }
}

static int indentation_of(const gp_line_share_list *lines)
{
    size_t least = INT32_MAX;
    GP_EACH (line, *lines)
        if (line->text && line->text[strspn(line->text, " ")])
            least = GP_MIN(least, strspn(line->text, " "));
    return (int)least;
}

static void print_lines(const struct gp_screen *screen, const gp_line_share_list *lines)
{
    const struct gp_line_share *last = NULL;
    size_t indentation = (size_t)indentation_of(lines);
    GP_EACH (line, *lines) {
        if (!last || last->file != line->file)
            gp_screen_paragraph(screen, INDENT, "Samples by line, in %s:", line->file);
        else if (line->text && line->line != last->line + 1)
            fputs(INDENT "          ⋮\n", screen->out);
        last = line;
        bool hot = !isnan(line->share);
        gp_screen_style(screen, !hot                           ? GP_DIM
                                : line->share >= WORTH_MENDING ? GP_BOLD
                                                               : GP_PLAIN_STYLE);
        int used = fprintf(screen->out, INDENT "%5s %5" PRIu64 "  ",
                           hot ? GP_SHARE(line->share) : "", line->line);
        gp_text_print_cut(screen->out,
                          line->text ? line->text + GP_MIN(indentation, strspn(line->text, " "))
                                     : line->meaning,
                          GP_MAX(screen->width - used, 8));
        gp_screen_style(screen, GP_PLAIN_STYLE);
        fputc('\n', screen->out);
    }
}

static void add_figure(char **text, const char *before, double value, int digits, const char *after)
{
    if (!isnan(value))
        gp_append(text, "%s%s%.*f%s", *text ? "; " : "", before, digits, value, after);
}

static void print_traffic(const struct gp_screen *screen, const struct gp_kernel_traffic *traffic)
{
    char *text = NULL;
    add_figure(&text, "", traffic->sectors_per_request, 1, " sectors per request");
    add_figure(&text, "at most ", traffic->bytes_per_sector, 0, " of a sector's 32 bytes used");
    add_figure(&text, "bank conflicts ", 100 * traffic->conflict_share, 0,
               "% of shared memory's work");
    add_figure(&text, "", traffic->active_threads, 0, " of a warp's 32 threads active");
    add_figure(&text, "local memory loads ", 100 * traffic->local_share, 0, "% of sectors");
    add_figure(&text, "L1 hits ", 100 * traffic->l1_hit_rate, 0, "%");
    add_figure(&text, "L2 hits ", 100 * traffic->l2_hit_rate, 0, "%");
    if (text)
        gp_screen_paragraph(screen, INDENT, "Measured: %s.", text);
    free(text);
}

/* Lines end in backslashes, so that it can be pasted. A word that is longer than a line goes on at
 * the very start of the next. */
static void print_command(const struct gp_screen *screen, const char *command)
{
    for (const char *indent = INDENT "  "; *command;) {
        size_t room = (size_t)GP_MAX(screen->width - (int)strlen(indent) - 1, 8), length = 0,
               words = 0;
        for (size_t step; command[length]; length += step) {
            step = command[length] == '\\' ? 2 : 1;
            while ((command[length + step] & 0xC0) == 0x80)
                step++;
            if (length + step > room)
                break;
            words = command[length] == ' ' ? length + 1 : words;
        }
        length = command[length] && words ? words : length;
        fprintf(screen->out, "%s%.*s%s\n", indent, (int)length, command,
                command[length] ? "\\" : "");
        command += length;
        indent = words ? INDENT "  " : "";
    }
}

static void print_inside(const struct gp_report *report, const struct gp_kernel_group *group,
                         const char *said)
{
    const struct gp_screen *screen = &report->screen;
    gp_print_kernel_group(report, group);
    if (group->stalls.count)
        print_reasons(screen, group);
    print_lines(screen, &group->source);
    if (group->typical->traffic.known)
        print_traffic(screen, &group->typical->traffic);
    if (group->stall_note && group->stall_note != said)
        gp_screen_paragraph(screen, INDENT, "%s", group->stall_note);
    if (group->ncu_command) {
        gp_screen_paragraph(screen, INDENT, "For more detail, run Nsight Compute on this kernel:");
        print_command(screen, group->ncu_command);
    }
}

void gp_view_stalls(const struct gp_report *report)
{
    const gp_kernel_groups *groups = &report->analysis->steady_groups;
    gp_screen_heading(&report->screen, "Inside the top kernels");
    /* Where the run has no stalls, all kernels have the one note that says why. */
    const char *said = NULL;
    if (groups->count > 1 && groups->items[0]->stall_note == groups->items[1]->stall_note)
        said = groups->items[0]->stall_note;
    if (said)
        gp_screen_paragraph(&report->screen, "  ", "%s", said);
    GP_EACH_SHOWN (group, *groups, report)
        print_inside(report, *group, said);
    gp_print_rest(report, groups->count);
}
