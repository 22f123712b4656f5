/* The job hangs in a collective, or its ranks call different ones. */
#include "rules/finding.h"
#include "rules/ranks/stuck_words.h"

static const struct gp_absent_rank *culprit_of(const struct gp_stuck_row *row)
{
    GP_EACH (absent, row->absent)
        if (absent->state != GP_RANK_WAITS)
            return absent;
    return row->absent.items;
}

static const char *advise(const struct gp_analysis *analysis, const struct gp_stuck_row *row)
{
    static const char *const by_fate[] = {
        [GP_RANK_ELSEWHERE] = "Find why that rank is elsewhere: a branch that only it takes, or a "
                              "wait for data, a file or a lock. The ranks that wait are not at "
                              "fault.",
        [GP_RANK_WAITS] = "The ranks wait for one another in different places. Every rank must "
                          "call its collectives, sends and receives in one order, across all "
                          "communicators.",
        [GP_RANK_EXITED] = "Read that rank's log for an exception. If it ran out of data first, "
                           "give every rank the same number of batches, or use DDP's join().",
        [GP_RANK_KILLED] = "Read that rank's log, and its host's kernel log for the out-of-memory "
                           "killer or an Xid error."};
    const struct gp_absent_rank *culprit = culprit_of(row);
    if (!culprit)
        return analysis->job->missing_count
                   ? "Look first at the ranks that have no trace."
                   : "Suspect the network or a GPU: read NCCL_DEBUG=WARN's output and the hosts' "
                     "kernel logs.";
    if (row->reason != GP_STUCK_MISMATCH)
        return by_fate[culprit->state];
    if (culprit->skipped || culprit->operation != row->operation)
        return "Every rank must call the same collectives in the same order. Look for a branch "
               "that depends on the rank or on its data, such as a skipped batch or an unused "
               "parameter.";
    return "Every rank must give the same size and root, or NCCL hangs or returns wrong data. Pad "
           "tensors whose shape depends on the data.";
}

void gp_rule_stuck_collective(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const gp_stuck_rows *rows = &analysis->communication->stuck;
    const struct gp_stuck_row *row = rows->count ? rows->items[0] : NULL;
    if (!row || (row->hangs && row != gp_hung_collective(analysis)))
        return;
    const struct gp_absent_rank *culprit = culprit_of(row);
    bool mismatch = row->reason == GP_STUCK_MISMATCH;
    *GP_ADD(*findings) = (struct gp_finding){
        mismatch ? "collective-mismatch" : "stuck-collective",
        mismatch ? "The ranks call different collectives" : "A collective is stuck",
        .basis = GP_MEASURED,
        .evidence = gp_stuck_summary(analysis, row),
        .advice = gp_format("%s", advise(analysis, row)),
        .site = culprit && !mismatch ? gp_rule_users_line(culprit->where.site) : NULL,
        .example = {row->entered.count ? row->entered.items[0] : NULL, row->entered_ns, GP_MS},
    };
}
