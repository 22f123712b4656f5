#include "rules/ranks/stuck_words.h"

#include "prescan/ranks.h"

enum { NAMED_RANKS = 3 };

static void append_call(char **text, enum gp_collective_kind kind, uint64_t bytes, uint32_t root)
{
    gp_append(text, "%s of %s", gp_collective_kind_names[kind], GP_SIZE(bytes));
    if (root && !gp_is_point_to_point(kind))
        gp_append(text, " with root %u", root - 1);
}

char *gp_stuck_name(const struct gp_stuck_row *row)
{
    char *text = NULL;
    append_call(&text, row->operation, row->bytes, row->root);
    gp_append(&text, ", call %s on communicator %s", GP_NUMBER(row->sequence), row->communicator);
    if (row->ranks)
        gp_append(&text, " (ranks %s)", row->ranks);
    return text;
}

static char *ranks_words(gp_rank_list ranks)
{
    char *list = gp_ranks_text(ranks),
         *text = gp_format("rank%s %s", ranks.count > 1 ? "s" : "", list ? list : "unknown");
    free(list);
    free(ranks.items);
    return text;
}

char *gp_entered_words(const struct gp_stuck_row *row)
{
    gp_rank_list ranks = {0};
    GP_EACH (process, row->entered)
        if ((*process)->rank >= 0)
            *GP_ADD(ranks) = (*process)->rank;
    return ranks_words(ranks);
}

static void append_place(char **text, const struct gp_job *job, const struct gp_absent_rank *absent)
{
    const struct gp_whereabouts *where = &absent->where;
    const char *state = gp_text(job, where->state), *before = " It was last";
    if (where->site)
        gp_append(text, "%s at %s", before, where->site->text);
    before = where->site ? "," : before;
    if (where->range) {
        char *path = gp_range_path(job, where->range);
        gp_append(text, "%s in the range %s", before, path);
        free(path);
        before = ",";
    }
    if (where->call)
        gp_append(text, "%s in %s", before, gp_text(job, where->call));
    else if (where->state)
        gp_append(text, strcmp(state, "running") ? "%s blocked in %s" : "%s %s", before, state);
    if (where->site || where->range || where->call || where->state)
        gp_append(text, ".");
}

char *gp_absence_words(const struct gp_analysis *analysis, const struct gp_stuck_row *row,
                       const struct gp_absent_rank *absent)
{
    const struct gp_job *job = analysis->job;
    char *text = NULL;
    if (row->reason == GP_STUCK_MISMATCH) {
        gp_append(&text, "%scalled ", absent->skipped ? "skipped it, and " : "");
        append_call(&text, absent->operation, absent->bytes, absent->root);
        gp_append(&text, " in its place");
        if (absent->bytes != row->bytes && !absent->skipped)
            gp_append(&text, " (%s bytes against %s)", GP_NUMBER(absent->bytes),
                      GP_NUMBER(row->bytes));
        gp_append(&text, ".");
    } else if (absent->state == GP_RANK_WAITS) {
        gp_append(&text, "waits in ");
        append_call(&text, absent->operation, absent->bytes, 0);
        gp_append(&text, " on communicator %s instead.", absent->communicator);
    } else if (absent->state == GP_RANK_ELSEWHERE) {
        gp_append(&text, "has not called it.");
    } else if (absent->state == GP_RANK_EXITED) {
        gp_append(&text, "exited at %s without calling it.",
                  gp_moment_words(job, absent->last_seen_ns).text);
    } else {
        gp_append(&text, "was killed or crashed: its trace stops at %s, and the others go on.",
                  gp_moment_words(job, absent->last_seen_ns).text);
    }
    append_place(&text, job, absent);
    return text;
}

static void append_absent(char **text, const struct gp_analysis *analysis,
                          const struct gp_stuck_row *row)
{
    gp_rank_list rest = {0};
    size_t named = 0;
    for (int waits = 0; waits < 2; waits++) {
        GP_EACH (absent, row->absent) {
            if ((absent->state == GP_RANK_WAITS) != waits)
                continue;
            if (named++ >= NAMED_RANKS) {
                *GP_ADD(rest) = absent->process->rank;
                continue;
            }
            char *words = gp_absence_words(analysis, row, absent);
            gp_append(text, " Rank %ld %s", absent->process->rank, words);
            free(words);
        }
    }
    if (!rest.count)
        return;
    char *words = ranks_words(rest);
    gp_append(text, " It was also not entered by %s.", words);
    free(words);
}

char *gp_stuck_summary(const struct gp_analysis *analysis, const struct gp_stuck_row *row)
{
    char *name = gp_stuck_name(row), *entered = gp_entered_words(row);
    /* A rank that is elsewhere may only be very late. */
    bool may_go_on = row->reason == GP_STUCK_ABSENT;
    GP_EACH (absent, row->absent)
        may_go_on &= absent->state == GP_RANK_ELSEWHERE;
    char *text = row->hangs ? gp_format("The job %s stuck in %s.", may_go_on ? "seems" : "is", name)
                            : gp_format("The ranks disagree on %s.", name);
    if (row->last_sequence > row->first_sequence)
        gp_append(&text, " Calls %s to %s have no recorded end, and this one is the most likely.",
                  GP_NUMBER(row->first_sequence), GP_NUMBER(row->last_sequence));
    gp_append(&text, " R%s entered it", entered + 1);
    if (row->hangs)
        gp_append(&text, ", %s before the trace ends", GP_TIME(row->waited_ns));
    gp_append(&text, ".");
    append_absent(&text, analysis, row);
    if (row->reason == GP_STUCK_UNEXPLAINED)
        gp_append(&text, " Every rank that has a trace entered it.");
    free(name);
    free(entered);
    return text;
}
