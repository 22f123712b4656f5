/* GPU time by source and kernel. */
#include "analyzers/analyzer.h"
#include "tables/sources.h"

struct sources {
    const struct gp_job *job;
    struct gp_source_time *table;
    gp_source_times rows, latest; /* the second by kind of copy, then by kernel type */
    struct {
        const struct gp_node *node;
        const struct gp_gpu *gpu;
        uint64_t end;
    } call; /* the latest operator's */
};

static void *create(const struct gp_job *job)
{
    struct sources *sources = GP_NEW(struct sources);
    sources->job = job;
    return sources;
}

static struct gp_source_time *row_of(struct sources *sources, struct gp_source_key key)
{
    struct gp_source_time *row;
    HASH_FIND(hh, sources->table, &key, sizeof key, row);
    if (row)
        return row;
    if (sources->rows.count >= GP_MAX_SOURCES && key.copy_kind != GP_COPY_KINDS) {
        gp_limit_met(sources->job->catalog, GP_LIMIT_SOURCES);
        return row_of(sources, (struct gp_source_key){key.node, NULL, GP_COPY_KINDS});
    }
    (row = *GP_ADD(sources->rows) = GP_NEW(struct gp_source_time))->key = key;
    HASH_ADD(hh, sources->table, key, sizeof key, row);
    return row;
}

/* cuDNN runs the groups of a convolution, or the layers of an LSTM, on streams of its own. */
static uint64_t overlap_in_call(struct sources *sources, const struct gp_operation_event *operation,
                                const struct gp_stretch *stretch)
{
    const struct gp_source *source = &operation->source;
    bool goes_on = !source->begins_call && source->node == sources->call.node &&
                   operation->stream->gpu == sources->call.gpu;
    uint64_t from = gp_own_from(operation), busy_until = goes_on ? sources->call.end : 0;
    sources->call.node = source->node;
    sources->call.gpu = operation->stream->gpu;
    sources->call.end = GP_MAX(busy_until, operation->to);
    return busy_until > from ? gp_stretch_part(stretch, from, GP_MIN(busy_until, operation->to))
                             : 0;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct sources *sources = state;
    const struct gp_operation_event *operation = event->operation;
    const struct gp_gpu_operation *work = &operation->work;
    const struct gp_source *source = &operation->source;
    size_t slot = work->kernel ? GP_COPY_KINDS + work->kernel->id.n : work->copy_kind;
    struct gp_source_time **latest = GP_AT(sources->latest, slot);
    if (!*latest || (*latest)->key.node != source->node)
        *latest = row_of(sources, (struct gp_source_key){source->node, work->kernel,
                                                         work->kernel ? 0 : work->copy_kind});
    struct gp_source_time *row = *latest;
    row->ns_by[source->evidence] += gp_stretch_part(stretch, gp_own_from(operation), operation->to);
    if (source->node->use.name)
        row->overlap_ns += overlap_in_call(sources, operation, stretch);
    if (!gp_stretch_holds(stretch, work->start) || !gp_is_selected(sources->job, work->start))
        return;
    row->calls += source->begins_call;
    if (!row->count++)
        row->first = (struct gp_example){event->process, work->start, work->end - work->start};
}

static void merge(void *state, void *part)
{
    GP_EACH (each, ((struct sources *)part)->rows) {
        const struct gp_source_time *more = *each;
        struct gp_source_time *row = row_of(state, more->key);
        row->first = row->count ? row->first : more->first;
        row->count += more->count;
        row->calls += more->calls;
        row->overlap_ns += more->overlap_ns;
        for (int evidence = 0; evidence < GP_EVIDENCES; evidence++) {
            row->ns_by[evidence] += more->ns_by[evidence];
            row->ns += more->ns_by[evidence];
        }
    }
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_source_time, ((struct sources *)state)->rows);
}

static void destroy(void *state)
{
    struct sources *sources = state;
    GP_HASH_FREE(sources->table);
    free(sources->rows.items);
    free(sources->latest.items);
    free(sources);
}

const struct gp_analyzer gp_source_time_analyzer = {GP_ON_OPERATIONS, true,   create, take, merge,
                                                    finish,           destroy};
