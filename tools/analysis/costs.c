#include "analysis/costs.h"

#include "analysis/sources/host_functions.h"

/* One line of the user's, in whatever range. */
struct line {
    const struct gp_call_site *site;
    uint64_t ns[GP_COST_COUNT];
};

typedef GP_INDEXED(struct line) lines;

static int by_key(const void *a, const void *b)
{
    return strverscmp((*(struct line *const *)a)->site->key, (*(struct line *const *)b)->site->key);
}

/* The stack that leads all the line's others together by more than half of its cost, or 0. */
static uint64_t leading_stack(const struct gp_ledger *ledger, const struct line *line, gp_cost cost)
{
    GP_LIST(uint64_t) by_stack = {0};
    uint64_t leader = 0, most = 0, all = 0;
    GP_EACH (row, ledger->nodes.rows) {
        const struct gp_node *node = (*row)->node;
        if (node->site != line->site || !node->python)
            continue;
        uint64_t ns = *GP_AT(by_stack, node->python) += (*row)->costs[cost].ns;
        all += (*row)->costs[cost].ns;
        leader = ns > most ? node->python : leader;
        most = GP_MAX(most, ns);
    }
    free(by_stack.items);
    return 2 * most > all + line->ns[cost] / 2 ? leader : 0;
}

static void rank_line(struct gp_cost_total *total, struct gp_line_cost line)
{
    for (size_t i = 0; i < GP_COUNT(total->lines); i++) {
        struct gp_line_cost held = total->lines[i];
        if (line.ns > held.ns) {
            total->lines[i] = line;
            line = held;
        }
    }
}

static void locate(struct gp_cost_total *total, const struct gp_ledger *ledger, const lines *all,
                   gp_cost cost)
{
    GP_EACH (line, all->rows) {
        uint64_t ns = (*line)->ns[cost];
        *((*line)->site->of_library ? &total->library_ns : &total->users_ns) += ns;
        if (!(*line)->site->of_library)
            rank_line(total, (struct gp_line_cost){(*line)->site, ns});
    }
    const struct gp_call_site *top = total->lines[0].site;
    total->example = ledger->examples[cost];
    GP_EACH (line, all->rows)
        if ((*line)->site == top)
            total->python = leading_stack(ledger, *line, cost);
    uint64_t most = 0;
    for (const struct gp_cost_subject *each = ledger->subjects[cost]; each; each = each->hh.next) {
        total->subject = each->ns > most ? each->text : total->subject;
        most = GP_MAX(most, each->ns);
    }
}

static void list_idle_sites(struct gp_analysis *analysis, const lines *all)
{
    GP_EACH (line, all->rows) {
        struct gp_split split = {0};
        memcpy(split.parts, (*line)->ns, sizeof split.parts);
        if (GP_IDLE(&split))
            *(*GP_ADD(analysis->idle_sites) = GP_NEW(struct gp_idle_site_row)) =
                (struct gp_idle_site_row){(*line)->site, GP_IDLE(&split),
                                          gp_split_largest(&split, GP_FIRST_IDLE, GP_IDLE_END)};
    }
    GP_KEEP_TABLE(analysis, gp_idle_site_row, analysis->idle_sites);
}

/* Where a line of Python makes many launches, the short pieces of work between them are its
 * framework's. Whatever removes the launches removes those too, so the two are one cause. */
static void set_dispatch_apart(struct gp_ledger *ledger)
{
    GP_LIST(int64_t) leads = {0}; /* by site, and first for no site */
    for (int pass = 0; pass < 2; pass++) {
        GP_EACH (row, ledger->nodes.rows) {
            const struct gp_call_site *site = (*row)->node->site;
            struct gp_tally *costs = (*row)->costs, brief = costs[GP_COST_BRIEF_WORK];
            int64_t *lead = GP_AT(leads, site ? site->id.n + 1 : 0);
            if (pass == 0) {
                *lead += 2 * (int64_t)costs[GP_COST_EAGER_LAUNCH].ns - (int64_t)brief.ns;
            } else if (*lead > 0) {
                costs[GP_COST_DISPATCH] = brief;
                costs[GP_COST_HOST_WORK].ns -= brief.ns;
                costs[GP_COST_HOST_WORK].count -= brief.count;
            }
        }
    }
    free(leads.items);
}

static uint64_t total_of(const struct gp_ledger *ledger, gp_cost cost)
{
    uint64_t ns = 0;
    GP_EACH (row, ledger->nodes.rows)
        ns += (*row)->costs[cost].ns;
    return ns;
}

/* Takes it out of `cost`, from the part of that which comes before uploads. */
static void move_to_input(struct gp_ledger *ledger, gp_cost cost, gp_cost before_uploads,
                          uint64_t moved_ns)
{
    uint64_t all = total_of(ledger, before_uploads);
    if (!moved_ns || !all)
        return;
    double share = fmin(1, gp_ratio(moved_ns, all));
    GP_EACH (row, ledger->nodes.rows) {
        struct gp_tally *costs = (*row)->costs;
        uint64_t ns = gp_round_down((double)costs[before_uploads].ns * share);
        costs[before_uploads].ns -= ns;
        costs[cost].ns -= ns;
        costs[GP_COST_INPUT].ns += ns;
    }
    if (!ledger->examples[GP_COST_INPUT].process)
        ledger->examples[GP_COST_INPUT] = ledger->examples[before_uploads];
}

/* A DataLoader with no workers has returned by the time of the upload, so only samples of the stack
 * show it. The input that is known already is taken to be their waiting first, and then their work.
 */
static void set_sampled_input_apart(struct gp_ledger *ledger, const struct gp_sampled_input *input)
{
    uint64_t known = total_of(ledger, GP_COST_INPUT),
             known_waits = GP_MIN(known, input->blocked_ns),
             known_work = GP_MIN(known - known_waits, input->running_ns);
    move_to_input(ledger, GP_COST_HOST_WORK, GP_COST_WORK_THEN_UPLOAD,
                  input->running_ns - known_work);
    move_to_input(ledger, GP_COST_OTHER_WAIT, GP_COST_WAIT_THEN_UPLOAD,
                  input->blocked_ns - known_waits);
}

/* Counters and NVML take a while to show work that has no records. If most of the waits for the GPU
 * hold such work, the rest are no idle time either. */
static void extend_unseen_work(struct gp_analysis *analysis)
{
    static const enum gp_part waits[] = {GP_IDLE_SYNC, GP_IDLE_QUEUED};
    struct gp_steady_row *steady = analysis->steady;
    uint64_t *unseen = &analysis->costs[GP_COST_UNSEEN].ns, *parts = steady->split.parts;
    if (*unseen <= parts[GP_IDLE_SYNC] + parts[GP_IDLE_QUEUED])
        return;
    for (size_t i = 0; i < GP_COUNT(waits); i++) {
        *unseen += parts[waits[i]];
        analysis->whole.parts[GP_PART_UNOBSERVED] += parts[waits[i]];
        analysis->whole.parts[waits[i]] -= parts[waits[i]];
        parts[GP_PART_UNOBSERVED] += parts[waits[i]];
        parts[waits[i]] = 0;
    }
    steady->span_ns = GP_OBSERVED(&steady->split) / analysis->devices.count;
    steady->busy = gp_busy_share(&steady->split);
}

void gp_costs_join(struct gp_analysis *analysis)
{
    struct gp_ledger *ledger = gp_ledger_create(analysis->job);
    GP_EACH (table, *gp_phase_tables(analysis))
        if (!strcmp(table->type->name, gp_ledger_table()->name))
            gp_ledger_merge(ledger, table->rows[0]);
    if (gp_process_meta(analysis->job, analysis->job->processes.items[0], "python"))
        set_dispatch_apart(ledger);
    analysis->sampled_input = gp_sampled_input_of(analysis);
    set_sampled_input_apart(ledger, &analysis->sampled_input);
    lines all = {0};
    memset(analysis->costs, 0, sizeof analysis->costs);
    GP_EACH (each, ledger->nodes.rows) {
        const struct gp_node_costs *row = *each;
        struct line *line =
            row->node->site ? GP_ROW_AT(all, row->node->site->id.n) : &(struct line){0};
        line->site = row->node->site;
        for (gp_cost cost = 0; cost < GP_COST_COUNT; cost++) {
            line->ns[cost] += row->costs[cost].ns;
            struct gp_cost_total *total = &analysis->costs[cost];
            total->ns += row->costs[cost].ns;
            total->count += row->costs[cost].count;
            if (row->node->python)
                total->repeats = GP_MAX(total->repeats, row->costs[cost].count);
        }
    }
    GP_SORT(all.rows, by_key);
    for (gp_cost cost = 0; cost < GP_COST_COUNT; cost++)
        locate(&analysis->costs[cost], ledger, &all, cost);
    list_idle_sites(analysis, &all);
    extend_unseen_work(analysis);
    GP_MOVE_ALL(analysis->blocked, ledger->blocked);
    gp_pool_keep(&analysis->pool, analysis->blocked.items);
    GP_INDEXED_FREE(all);
    gp_ledger_destroy(ledger);
}
