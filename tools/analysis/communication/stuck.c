#include "analysis/communication/stuck.h"

#include "analysis/communication/mismatch.h"
#include "prescan/communication/groups.h"

/* A rank is overdue after twice the job's longest recent collective, within these limits. A kernel
 * that ran for longer than the first may have been aborted, so its end proves nothing. */
#define NEVER_OVERDUE (2 * GP_SECOND)
#define ALWAYS_OVERDUE (10 * GP_SECOND)

/* Traces that were cut off at one moment end no further apart than this. */
#define FRAMES_APART GP_SECOND

struct search {
    struct gp_analysis *analysis;
    uint64_t patience_ns;
    gp_stuck_rows rows;
    GP_LIST(const struct gp_stuck_row *) waits_in; /* by process */
};

static uint64_t patience_of(const struct gp_job *job)
{
    uint64_t longest = 0;
    GP_EACH (process, job->processes) {
        const struct gp_collectives *own = (*process)->collectives;
        for (size_t i = own->kernels.count / 2; i + 1 < own->kernels.count; i++)
            longest = GP_MAX(longest, gp_kernel_ns(&own->kernels.items[i]));
    }
    return GP_MIN(GP_MAX(2 * longest, NEVER_OVERDUE), ALWAYS_OVERDUE);
}

static const struct gp_unfinished *hung_kernel_of(const struct gp_analysis *analysis,
                                                  const struct gp_process *process)
{
    GP_EACH (incident, analysis->incidents)
        if ((*incident)->process == process && (*incident)->kind == GP_HANG)
            return (*incident)->unfinished.items;
    return NULL;
}

static uint64_t last_of(const struct gp_party *party)
{
    return party->calls.count ? party->calls.items[party->calls.count - 1].sequence : 0;
}

/* The party's latest call that is known to have finished, or NULL. */
static const struct gp_collective_call *last_finished(const struct gp_party *party,
                                                      bool needing_all)
{
    for (size_t i = party->calls.count; i--;) {
        const struct gp_collective_call *call = &party->calls.items[i];
        if (call->kernel &&
            (!needing_all || gp_ends_together(call->kind) || call->kind == GP_RECV) &&
            gp_kernel_ns(&party->process->collectives->kernels.items[call->kernel - 1]) <
                NEVER_OVERDUE)
            return call;
    }
    return NULL;
}

static uint64_t finished_by(const struct gp_party *party)
{
    const struct gp_collective_call *call = last_finished(party, false);
    return call ? call->sequence : 0;
}

static uint64_t lasted(const struct gp_process *process, uint64_t since)
{
    return process->end - GP_MIN(process->end, since);
}

/* In a running job only the recorder's own, longer, patience counts. */
static bool is_overdue(const struct search *search, const struct gp_process *process,
                       uint64_t since)
{
    return hung_kernel_of(search->analysis, process) ||
           (!search->analysis->job->options.live_window &&
            lasted(process, since) >= search->patience_ns);
}

static struct gp_stuck_row *add_row(struct search *search, enum gp_stuck_reason reason,
                                    const struct gp_process *first,
                                    const struct gp_collective_call *call)
{
    const struct gp_group *group = gp_group_of(search->analysis->job, call->communicator);
    struct gp_stuck_row *row = *GP_ADD(search->rows) = GP_NEW(struct gp_stuck_row);
    *row = (struct gp_stuck_row){reason,
                                 true,
                                 group->name,
                                 group->ranks,
                                 group->size,
                                 call->kind,
                                 call->bytes,
                                 call->sequence,
                                 call->sequence,
                                 call->sequence,
                                 call->time,
                                 lasted(first, call->time),
                                 .site = gp_process_row_of(search->analysis, first)->where.site,
                                 .root = call->peer};
    return row;
}

static struct gp_absent_rank *add_absent(const struct search *search, struct gp_stuck_row *row,
                                         const struct gp_process *process,
                                         const struct gp_collective_call *call)
{
    struct gp_absent_rank *absent = GP_ADD(row->absent);
    *absent = (struct gp_absent_rank){process, .last_seen_ns = process->end,
                                      .where = gp_process_row_of(search->analysis, process)->where};
    if (call) {
        absent->communicator = gp_group_of(search->analysis->job, call->communicator)->name;
        absent->operation = call->kind;
        absent->bytes = call->bytes;
        absent->sequence = call->sequence;
        absent->root = call->peer;
    }
    return absent;
}

static bool report_mismatch(struct search *search, gp_parties parties)
{
    struct gp_mismatch mismatch = gp_first_mismatch(parties);
    if (!mismatch.usual)
        return false;
    struct gp_stuck_row *row =
        add_row(search, GP_STUCK_MISMATCH, mismatch.party->process, mismatch.usual);
    row->hangs = false;
    GP_EACH (party, parties) {
        const struct gp_collective_call *call = gp_call_numbered(party->calls, row->sequence),
                                        *open = gp_call_numbered(
                                            party->calls,
                                            GP_MAX(finished_by(party) + 1, row->sequence));
        row->hangs |= open && is_overdue(search, party->process, open->time);
        if (call && gp_calls_agree(call, mismatch.usual))
            *GP_ADD(row->entered) = party->process;
        else if (call)
            add_absent(search, row, party->process, call)->skipped =
                mismatch.next && gp_calls_agree(call, mismatch.next);
    }
    if (!row->hangs) {
        row->site = NULL;
        row->waited_ns = 0;
        GP_EACH (absent, row->absent)
            absent->where = (struct gp_whereabouts){0};
    }
    return true;
}

/* The first call that some party lacks and another has not finished. The last moments of a killed
 * rank are not on record, so it entered any that finished elsewhere and needs all members. */
static uint64_t first_open(gp_parties parties, uint64_t *all_alive_at)
{
    uint64_t fewest = UINT64_MAX, done = UINT64_MAX, proven = 0;
    GP_EACH (party, parties)
        fewest = GP_MIN(fewest, last_of(party));
    GP_EACH (party, parties) {
        if (last_of(party) == fewest)
            continue;
        const struct gp_collective_call *call = last_finished(party, true);
        done = GP_MIN(done, finished_by(party));
        proven = GP_MAX(proven, call ? call->sequence : 0);
        *all_alive_at = GP_MAX(*all_alive_at, call && call->sequence > fewest ? call->time : 0);
    }
    return done == UINT64_MAX ? 0 : GP_MAX(GP_MAX(fewest, done), proven) + 1;
}

/* False if the trace does not show that it stayed away. */
static bool judge_absence(const struct search *search, const struct gp_process *process,
                          const struct gp_process *waiter, uint64_t since, uint64_t all_alive_at,
                          enum gp_rank_fate *fate)
{
    if (all_alive_at > process->end + NEVER_OVERDUE)
        return false; /* it took part after its recording had stopped */
    bool ended_early = process->end + FRAMES_APART < waiter->end && !process->status.snapshot &&
                       lasted(process, since) < NEVER_OVERDUE;
    *fate = process->status.clean_end && process->end < waiter->end ? GP_RANK_EXITED
            : ended_early                                           ? GP_RANK_KILLED
                                                                    : GP_RANK_ELSEWHERE;
    if (*fate == GP_RANK_KILLED)
        return !search->analysis->job->options.live_window || is_overdue(search, waiter, since);
    return is_overdue(search, waiter, since) &&
           (*fate == GP_RANK_EXITED || lasted(process, since) >= FRAMES_APART);
}

/* A host that waits for its GPU stops within the step that is stuck. So of the calls from `first`
 * on, this is the one that begins the last burst. */
static const struct gp_collective_call *likeliest_from(const struct gp_party *party,
                                                       const struct gp_collective_call *first)
{
    const struct gp_collective_call *last = &party->calls.items[party->calls.count - 1];
    uint64_t longest = 0;
    for (const struct gp_collective_call *call = last; call > first; call--)
        longest = GP_MAX(longest, call->time - call[-1].time);
    while (last > first && last->time - last[-1].time < longest / 2)
        last--;
    return last;
}

/* Unless CUPTI was made to give them up, the last kernels to finish are missing too. */
static void widen(struct gp_stuck_row *row, const struct gp_party *party, uint64_t last)
{
    const struct gp_collective_call *first = gp_call_numbered(party->calls, row->first_sequence),
                                    *call = likeliest_from(party, first);
    row->last_sequence = last;
    row->sequence = call->sequence;
    row->operation = call->kind;
    row->bytes = call->bytes;
    row->root = call->peer;
    row->entered_ns = call->time;
    row->waited_ns = lasted(party->process, call->time);
}

static void report_absence(struct search *search, gp_parties parties)
{
    uint64_t all_alive_at = 0, sequence = first_open(parties, &all_alive_at), last = 0;
    const struct gp_party *first = NULL;
    const struct gp_collective_call *call = NULL;
    GP_EACH (party, parties) {
        const struct gp_collective_call *own = gp_call_numbered(party->calls, sequence);
        if (own && sequence && finished_by(party) < sequence &&
            (!call || lasted(party->process, own->time) > lasted(first->process, call->time))) {
            first = party;
            call = own;
        }
        last = GP_MAX(last, last_of(party));
    }
    struct gp_stuck_row *row = NULL;
    GP_EACH (party, parties) {
        enum gp_rank_fate fate;
        if (!call || last_of(party) >= sequence ||
            !judge_absence(search, party->process, first->process, call->time, all_alive_at, &fate))
            continue;
        row = row ? row : add_row(search, GP_STUCK_ABSENT, first->process, call);
        add_absent(search, row, party->process, gp_call_numbered(party->calls, last_of(party)))
            ->state = fate;
        if (fate == GP_RANK_KILLED && !hung_kernel_of(search->analysis, first->process))
            widen(row, first, last);
    }
    GP_EACH (party, parties)
        if (row && last_of(party) >= sequence)
            *GP_ADD(row->entered) = party->process;
}

static bool has_all_calls(const struct gp_job *job, const struct gp_process *process)
{
    return !process->pause_times.count && !process->status.lost_in_queue &&
           !process->status.lost_on_disk && !process->input->damaged &&
           !gp_process_is_imported(job, process);
}

static void examine(struct search *search, gp_parties parties)
{
    const struct gp_job *job = search->analysis->job;
    if (parties.count < 2 || report_mismatch(search, parties) || job->to < job->end)
        return;
    GP_EACH (party, parties)
        if (!has_all_calls(job, party->process))
            return;
    report_absence(search, parties);
}

static void examine_group(struct search *search, const struct gp_group *group)
{
    gp_parties parties = {0};
    GP_EACH (member, group->members)
        if (!gp_process_is_imported(search->analysis->job, member->process))
            *GP_ADD(parties) = (struct gp_party){
                member->process,
                gp_calls_in(member->process, (struct gp_channel){group->id, GP_OTHER_COLLECTIVE})};
    examine(search, parties);
    free(parties.items);
}

/* A pair is examined from its receiving side, if that has any calls. */
static void examine_pairs(struct search *search, const struct gp_process *process)
{
    GP_EACH_CHANNEL (calls, process) {
        struct gp_channel channel = gp_channel_of(calls.items);
        const struct gp_group *group = gp_group_of(search->analysis->job, channel.communicator);
        const struct gp_member *own = gp_member_of(group, process),
                               *peer = gp_peer_of(group, channel.peer);
        if (!peer || peer == own || own->rank < 0 || !group->is_ordered || !calls.items->sequence)
            continue;
        struct gp_party pair[] = {
            {process, calls},
            {peer->process, gp_calls_in(peer->process, gp_counterpart(channel, own))}};
        if (channel.kind == GP_RECV || !pair[1].calls.count)
            examine(search, (gp_parties){pair, 2});
    }
}

/* The call whose kernel the recorder found hung, or NULL. */
static const struct gp_collective_call *hung_call_of(const struct gp_analysis *analysis,
                                                     const struct gp_process *process)
{
    const struct gp_unfinished *kernel = hung_kernel_of(analysis, process);
    const struct gp_collective_call *latest = NULL;
    if (!kernel || kernel->node || !gp_communication_of_kernel(kernel->name))
        return NULL;
    GP_EACH (call, process->collectives->calls)
        if (call->time <= kernel->launched_ns && (!latest || call->time > latest->time))
            latest = call;
    return latest && latest->sequence ? latest : NULL;
}

/* Every host has made the call, but a GPU may not get to it. */
static void examine_hung_kernel(struct search *search, const struct gp_process *process)
{
    const struct gp_collective_call *call = hung_call_of(search->analysis, process);
    if (!call || gp_is_point_to_point(call->kind))
        return;
    const struct gp_group *group = gp_group_of(search->analysis->job, call->communicator);
    GP_EACH (row, search->rows)
        if ((*row)->communicator == group->name)
            return;
    struct gp_stuck_row *row = add_row(search, GP_STUCK_UNEXPLAINED, process, call);
    GP_EACH (member, group->members) {
        const struct gp_collective_call *own = hung_call_of(search->analysis, member->process);
        if (own && own->communicator != call->communicator) {
            row->reason = GP_STUCK_ORDER;
            add_absent(search, row, member->process, own)->state = GP_RANK_WAITS;
        } else if (gp_call_numbered(gp_calls_in(member->process, gp_channel_of(call)),
                                    call->sequence)) {
            *GP_ADD(row->entered) = member->process;
        }
    }
}

/* A rank that is stuck in another collective is not the cause of this one. */
static void note_who_waits(struct search *search)
{
    GP_EACH (row, search->rows)
        GP_EACH (process, (*row)->entered)
            if ((*row)->hangs && !*GP_AT(search->waits_in, (*process)->index))
                *GP_AT(search->waits_in, (*process)->index) = *row;
    GP_EACH (row, search->rows) {
        GP_EACH (absent, (*row)->absent) {
            const struct gp_stuck_row *other = *GP_AT(search->waits_in, absent->process->index);
            if ((*row)->reason != GP_STUCK_ABSENT || absent->state != GP_RANK_ELSEWHERE || !other)
                continue;
            absent->state = GP_RANK_WAITS;
            absent->communicator = other->communicator;
            absent->operation = other->operation;
            absent->bytes = other->bytes;
            absent->sequence = other->sequence;
        }
    }
}

static bool has_a_cause(const struct gp_stuck_row *row)
{
    GP_EACH (absent, row->absent)
        if (absent->state != GP_RANK_WAITS)
            return true;
    return false;
}

static int causes_first(const void *a, const void *b)
{
    const struct gp_stuck_row *x = *(struct gp_stuck_row *const *)a,
                              *y = *(struct gp_stuck_row *const *)b;
    return x->hangs != y->hangs               ? y->hangs - x->hangs
           : has_a_cause(x) != has_a_cause(y) ? has_a_cause(y) - has_a_cause(x)
           : x->reason != y->reason           ? GP_ORDER(x->reason, y->reason)
           : x->entered_ns != y->entered_ns   ? GP_ORDER(x->entered_ns, y->entered_ns)
                                              : strcmp(x->communicator, y->communicator);
}

void gp_stuck_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    if (analysis->focus != job->focus)
        return;
    struct search search = {analysis, patience_of(job)};
    for (const struct gp_group *group = job->groups; group; group = group->hh.next)
        if (group->is_ordered)
            examine_group(&search, group);
    GP_EACH (process, job->processes)
        examine_pairs(&search, *process);
    GP_EACH (process, job->processes)
        examine_hung_kernel(&search, *process);
    note_who_waits(&search);
    GP_SORT(search.rows, causes_first);
    GP_EACH (row, search.rows) {
        gp_pool_keep(&analysis->pool, (*row)->entered.items);
        gp_pool_keep(&analysis->pool, (*row)->absent.items);
    }
    free(search.waits_in.items);
    analysis->communication->stuck = search.rows;
    GP_KEEP_TABLE(analysis, gp_stuck_row, search.rows);
}

const struct gp_stuck_row *gp_hung_collective(const struct gp_analysis *analysis)
{
    gp_stuck_rows rows = analysis->communication->stuck;
    bool faulted = analysis->failure && analysis->failure->kind == GP_FAULT;
    return rows.count && rows.items[0]->hangs && !faulted ? rows.items[0] : NULL;
}
