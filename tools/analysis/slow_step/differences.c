#include "analysis/slow_step/differences.h"

#include "base/names/names.h"

enum subject { KERNEL, COPY, IDLE, RANGE, FUNCTION };

struct entry {
    struct key {
        enum subject subject;
        enum gp_part part;
        uint64_t name; /* a text, a kind of copy, a Python stack, or a range's thread */
        const struct gp_node *range;
    } key;
    struct gp_tally slow, normal;

    /* Of its longest instance in the slow step. */
    uint64_t longest_ns, operator;
    const struct gp_node *range;
    const struct gp_call_site *site;
    UT_hash_handle hh;
};

struct ledger {
    const struct gp_slow_mark *mark;
    struct entry *entries;
    bool uses_gpu;
    GP_LIST(bool) launches; /* by thread */
};

/* Returns the entry if this is its longest instance in the slow step. */
static struct entry *charge(struct ledger *ledger, struct key key, uint64_t start, uint64_t end)
{
    const struct gp_slow_mark *mark = ledger->mark;
    uint64_t slow = gp_overlap(start, end, mark->start, mark->end),
             normal = gp_overlap(start, end, mark->normal_from, mark->normal_to);
    if (!slow && !normal)
        return NULL;
    struct entry *entry;
    HASH_FIND(hh, ledger->entries, &key, sizeof key, entry);
    if (!entry) {
        (entry = GP_NEW(struct entry))->key = key;
        HASH_ADD(hh, ledger->entries, key, sizeof key, entry);
    }
    entry->slow = (struct gp_tally){entry->slow.ns + slow, entry->slow.count + (slow > 0)};
    entry->normal =
        (struct gp_tally){entry->normal.ns + normal, entry->normal.count + (normal > 0)};
    if (slow <= entry->longest_ns)
        return NULL;
    entry->longest_ns = slow;
    return entry;
}

static void locate(struct entry *entry, const struct gp_node *context, const struct gp_node *source)
{
    if (!entry || !context)
        return;
    entry->range = context->range;
    entry->site = source && source->site ? source->site : context->site;
    entry->operator= source ? source->use.name : 0;
}

static void take_operation(struct ledger *ledger, const struct gp_operation_event *operation)
{
    const struct gp_gpu_operation *work = &operation->work;
    const struct gp_kernel_type *kernel = work->kernel;
    struct key key = {COPY, GP_PART_COPIES, work->copy_kind};
    if (kernel)
        key = (struct key){KERNEL, kernel->communicates ? GP_PART_COMMUNICATION : GP_PART_COMPUTE,
                           kernel->key.shape.name};
    ledger->uses_gpu = true;
    if (operation->edges.launch)
        *GP_AT(ledger->launches, operation->edges.launch->thread->id.n) = true;
    locate(charge(ledger, key, gp_own_start(work), work->end), work->context,
           operation->source.node);
}

static void take_gap(struct ledger *ledger, const struct gp_gap_event *gap)
{
    GP_EACH_PIECE (piece, gap) {
        bool in_call = piece->call && piece->cause <= GP_IDLE_LOADING;
        struct key key = {IDLE, piece->cause, in_call ? piece->call->name : piece->state,
                          piece->context ? piece->context->range : NULL};
        locate(charge(ledger, key, piece->start, piece->end), piece->context, NULL);
    }
}

/* Where in a range its own time lies is not known, so that is taken to be its middle. */
static void take_range(struct ledger *ledger, const struct gp_range_event *range)
{
    uint64_t start = range->start + (range->end - range->start - range->own_ns) / 2;
    if (range->own_ns <= range->end - range->start)
        locate(charge(ledger, (struct key){RANGE, GP_IDLE_HOST, range->thread->id.n, range->node},
                      start, start + range->own_ns),
               range->node, NULL);
}

static void take_sample(struct ledger *ledger, const struct gp_event *event)
{
    const struct gp_host_sample_event *sample = event->host_sample;
    struct entry *entry = charge(ledger, (struct key){FUNCTION, GP_IDLE_HOST, sample->python},
                                 event->start, event->start + sample->ns);
    if (entry)
        entry->site = sample->site;
}

static void take(void *ledger, const struct gp_event *event)
{
    if (event->kind == GP_EVENT_KERNEL || event->kind == GP_EVENT_COPY)
        take_operation(ledger, event->operation);
    else if (event->kind == GP_EVENT_GAP)
        take_gap(ledger, event->gap);
    else if (event->kind == GP_EVENT_RANGE_CLOSE)
        take_range(ledger, event->range);
    else if (event->kind == GP_EVENT_HOST_SAMPLE)
        take_sample(ledger, event);
}

static void name_row(struct gp_analysis *analysis, struct gp_step_difference *row, struct key key)
{
    const char *words = gp_part_words[key.part];
    char *what;
    row->cause = key.subject == RANGE ? "range" : gp_part_names[key.part];
    if (key.subject == KERNEL) {
        row->name = gp_pool_keep(&analysis->pool, gp_name_brief(gp_text(analysis->job, key.name)));
        what = gp_format("kernel %s", row->name);
    } else if (key.subject == COPY) {
        row->name = gp_copy_names[key.name];
        what = gp_format("%s%s", key.name && key.name != GP_FILLS ? "copy " : "", row->name);
    } else if (key.subject == RANGE) {
        what = gp_format("the range's own time");
    } else if ((row->name = gp_text_or_null(analysis->job, key.name))) {
        what = gp_format("%s (%s)", words, row->name);
    } else {
        what = gp_format("%s", words);
    }
    row->what = gp_pool_keep(&analysis->pool, what);
}

static uint64_t excess_of(const struct ledger *ledger, const struct entry *entry)
{
    return entry->slow.ns - GP_MIN(entry->slow.ns, entry->normal.ns / ledger->mark->normal_steps);
}

/* The range that grew most, on the threads that feed the GPU; or NULL. */
static const struct entry *slowest_range(struct ledger *ledger)
{
    const struct entry *slowest = NULL;
    for (const struct entry *entry = ledger->entries; entry; entry = entry->hh.next)
        if (entry->key.subject == RANGE && *GP_AT(ledger->launches, entry->key.name) &&
            (!slowest || excess_of(ledger, entry) > excess_of(ledger, slowest)))
            slowest = entry;
    return slowest;
}

/* Idle time has the range of the call that follows it, but the host may have been in one that makes
 * no call, such as the loading of a batch. */
static const struct gp_node *range_of(const struct ledger *ledger, const struct entry *entry,
                                      const struct entry *slowest)
{
    bool is_the_hosts = entry->key.part == GP_IDLE_HOST || entry->key.part == GP_IDLE_BLOCKED;
    uint64_t ns = excess_of(ledger, entry), range_ns = slowest ? excess_of(ledger, slowest) : 0;
    return slowest && entry->key.subject == IDLE && is_the_hosts && range_ns >= ns / 2 &&
                   ns >= range_ns / 4
               ? slowest->key.range
               : entry->range;
}

bool gp_step_differences_of(struct gp_analysis *analysis, struct gp_process *process,
                            const struct gp_slow_mark *mark, gp_step_differences *rows,
                            struct gp_idle_function *function)
{
    struct ledger ledger = {mark};
    bool ok = gp_model_run(&analysis->model, process,
                           &(struct gp_event_sink){GP_ON_OPERATIONS | GP_ON(GAP) |
                                                       GP_ON(RANGE_CLOSE) | GP_ON(HOST_SAMPLE),
                                                   take, &ledger});
    *function = (struct gp_idle_function){0};
    const struct entry *slowest = slowest_range(&ledger);
    for (const struct entry *entry = ledger.entries; entry; entry = entry->hh.next) {
        uint64_t excess = excess_of(&ledger, entry);
        if (entry->key.subject == FUNCTION && excess > function->ns)
            *function = (struct gp_idle_function){entry->key.name, excess, entry->site};
        if (!excess || entry->key.subject == FUNCTION ||
            (entry->key.subject == RANGE && ledger.uses_gpu))
            continue;
        struct gp_step_difference *row = *GP_ADD(*rows) = GP_NEW(struct gp_step_difference);
        *row = (struct gp_step_difference){.process = process,
                                           .range = range_of(&ledger, entry, slowest),
                                           .operator= entry->operator,
                                           .site = entry->site,
                                           .slow_ns = entry->slow.ns,
                                           .normal_ns = entry->slow.ns - excess,
                                           .excess_ns = excess,
                                           .slow_count = entry->slow.count,
                                           .normal_count =
                                               gp_ratio(entry->normal.count, mark->normal_steps),
                                           .part = entry->key.part};
        name_row(analysis, row, entry->key);
    }
    GP_HASH_FREE(ledger.entries);
    free(ledger.launches.items);
    return ok;
}
