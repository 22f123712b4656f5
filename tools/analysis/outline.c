#include "analysis/outline.h"

#include "analysis/reading.h"
#include "analysis/replays.h"
#include "analysis/rhythm.h"
#include "analysis/survey.h"
#include "base/names.h"

enum { MAX_STATE_ROWS = 8192, MAX_HOLES = 32, MAX_LOCAL_TOTALS = 64 };

/* How long before its frame a record may have been made. */
#define LATENESS (300 * GP_MS)

struct keyed {
    uint64_t key[1 + 3]; /* the kind, then the row's key */
    size_t index;
    UT_hash_handle hh;
};

enum role { NOT_KNOWN, COMPUTES, JOINS };

struct outline {
    const struct gp_analysis *analysis;
    struct gp_process *process;
    uint64_t from, to;
    gp_collective_list *collectives;
    struct keyed *rows;
    struct gp_rhythm *rhythm;
    GP_LIST(uint8_t) roles; /* by shape */
    struct gp_stall stall;
    uint64_t captured_since;
    bool longest_has_kernels, has_graphs;
};

/* Sets the row with this record's key in `list`, a GP_LIST of the kind's struct. */
static void keep(struct outline *survey, void *list, size_t count, enum gp_kind kind,
                 const void *record)
{
    struct keyed wanted = {.key = {kind}, .index = count}, *row;
    memcpy(wanted.key + 1, record, gp_schemas[kind].key * sizeof(uint64_t));
    HASH_FIND(hh, survey->rows, wanted.key, sizeof wanted.key, row);
    if (!row) {
        if (count == MAX_STATE_ROWS)
            return;
        *(row = GP_NEW(struct keyed)) = wanted;
        HASH_ADD(hh, survey->rows, key, sizeof row->key, row);
    }
    size_t size = gp_schemas[kind].count * sizeof(uint64_t);
    memcpy(gp_list_reach(list, size, row->index), record, size);
}

static uint64_t losses_of(const struct gp_status *status)
{
    return status->lost_by_cupti + status->lost_in_queue + status->lost_on_disk;
}

/* A gap on the GPU where records were lost may be no gap at all. */
static void add_hole(struct gp_process *process, struct gp_hole hole)
{
    struct gp_hole *last =
        process->holes.count ? &process->holes.items[process->holes.count - 1] : NULL;
    if (last &&
        ((last->to >= hole.from && last->from <= hole.to) || process->holes.count == MAX_HOLES))
        *last = (struct gp_hole){GP_MIN(last->from, hole.from), GP_MAX(last->to, hole.to)};
    else
        *GP_ADD(process->holes) = hole;
}

static void take_status(struct gp_process *process, const struct gp_status *status)
{
    struct gp_status before = process->status;
    process->status = *status;
    if (before.opened)
        process->status.opened = before.opened;
    bool lossy = losses_of(status) != losses_of(&before);
    if (!before.opened || (!lossy && status->opened == before.closed))
        return;
    add_hole(process, (struct gp_hole){before.closed - GP_MIN(before.closed, LATENESS),
                                       lossy ? status->closed : status->opened});
}

static void take_state(struct outline *survey, enum gp_kind kind, const void *record)
{
    struct gp_process *process = survey->process;
    uint64_t first = *(const uint64_t *)record;
    switch (kind) {
    case GP_KIND_meta:
        keep(survey, &process->meta, process->meta.count, kind, record);
        break;
    case GP_KIND_notice:
        keep(survey, &process->notices, process->notices.count, kind, record);
        break;
    case GP_KIND_name:
        keep(survey, &process->names, process->names.count, kind, record);
        break;
    case GP_KIND_context:
        keep(survey, &process->contexts, process->contexts.count, kind, record);
        break;
    case GP_KIND_device:
        gp_process_device(process, first)->limits = *(const struct gp_device *)record;
        gp_process_device(process, first)->limits.id = GP_MIN(first, GP_DEVICE_IDS - 1);
        break;
    case GP_KIND_sampler:
        gp_process_device(process, first)->sampler = *(const struct gp_sampler *)record;
        break;
    case GP_KIND_status:
        take_status(process, record);
        break;
    default:
        break;
    }
}

static long number_of(const struct gp_analysis *analysis, const struct gp_process *process,
                      const char *key)
{
    const char *text = gp_process_meta(analysis, process, key);
    uint64_t value;
    return text && gp_parse_count(text, &value) && value < INT32_MAX ? (long)value : -1;
}

static void note_local_total(struct gp_process *process, uint64_t bytes, uint64_t time)
{
    size_t at = 0;
    while (at < process->local_totals.count && process->local_totals.items[at].bytes != bytes)
        at++;
    if (bytes && at < MAX_LOCAL_TOTALS)
        *GP_AT(process->local_totals, at) = (struct gp_local_total){bytes, time};
}

static void take_kernel(struct outline *outline, const struct gp_kernel *kernel)
{
    struct gp_catalog *catalog = outline->analysis->catalog;
    const struct gp_shape *shape = gp_catalog_get(catalog, GP_KIND_shape, kernel->shape);
    const struct gp_stream *stream = gp_catalog_get(catalog, GP_KIND_stream, kernel->stream);
    outline->process->last_kernel = kernel->start;
    outline->has_graphs |= kernel->graph != 0;
    note_local_total(outline->process, shape->local_total, kernel->start);
    if (gp_selects_stream(&outline->analysis->options, stream))
        gp_rhythm_kernel(outline->rhythm, kernel, shape);

    uint8_t *role = GP_AT(outline->roles, kernel->shape);
    if (*role == NOT_KNOWN) {
        const char *name = gp_catalog_raw_text(catalog, shape->name);
        *role = gp_name_communicates(name) && gp_collective_is_joint(name) ? JOINS : COMPUTES;
    }
    if (*role == JOINS && outline->collectives->count < GP_MAX_COLLECTIVES)
        *GP_ADD(*outline->collectives) =
            (struct gp_collective){kernel->start,
                                   kernel->end,
                                   shape->name,
                                   kernel->end - kernel->start,
                                   gp_process_device(outline->process, stream->device),
                                   1};
}

static void note_capture(struct outline *outline, uint64_t until)
{
    struct gp_hole *longest = &outline->process->longest_capture;
    uint64_t since = GP_MAX(outline->captured_since, outline->from);
    bool has_kernels = outline->process->last_kernel > since;
    if (until <= since || (outline->longest_has_kernels && !has_kernels))
        return;
    if (has_kernels > outline->longest_has_kernels || until - since > longest->to - longest->from) {
        *longest = (struct gp_hole){since, until};
        outline->longest_has_kernels = has_kernels;
    }
}

static void take_pause(struct outline *outline, const struct gp_pause *pause)
{
    uint64_t ns = gp_overlap(pause->start, pause->end, outline->from, outline->to);
    if (!ns)
        return;
    outline->process->paused_ns += ns;
    /* A long pause comes in pieces. */
    bool fresh = !outline->process->pauses || pause->start > outline->captured_since;
    outline->process->pauses += fresh;
    note_capture(outline, pause->start);
    outline->captured_since = pause->end;
    gp_rhythm_pause(outline->rhythm, ns, fresh);
}

static void take(void *context, enum gp_kind kind, const void *record)
{
    struct outline *outline = context;
    uint64_t time = *(const uint64_t *)record;
    if (gp_schemas[kind].role == GP_STATE) {
        take_state(outline, kind, record);
    } else if (kind == GP_KIND_pause) {
        take_pause(outline, record);
    } else if (kind == GP_KIND_stall) {
        outline->stall = *(const struct gp_stall *)record;
    } else if (kind == GP_KIND_untimed) {
        if (outline->stall.time && time - outline->stall.time <= GP_FLUSH_TAKES)
            add_hole(outline->process, (struct gp_hole){outline->stall.since, time});
    } else if (time >= outline->from && time < outline->to) {
        if (kind == GP_KIND_nvtx)
            gp_rhythm_range(outline->rhythm, record);
        else if (kind == GP_KIND_kernel)
            take_kernel(outline, record);
    }
}

bool gp_outline_process(const struct gp_analysis *analysis, struct gp_process *process,
                        uint64_t from, uint64_t to, gp_collective_list *collectives)
{
    const struct gp_input *input = process->input;
    struct outline outline = {analysis,
                              process,
                              from,
                              to,
                              collectives,
                              .rhythm = gp_rhythm_new(analysis->catalog),
                              .captured_since = input->first};
    uint64_t events = GP_KIND_BIT(kernel) | GP_KIND_BIT(nvtx) | GP_KIND_BIT(pause) |
                      GP_KIND_BIT(stall) | GP_KIND_BIT(untimed);
    bool ok = gp_process_read(process, analysis->catalog,
                              gp_kinds_with_role(GP_STATE) | (from < to ? events : 0), 0, from, to,
                              take, &outline);
    GP_HASH_FREE(outline.rows);
    free(outline.roles.items);

    process->rank = number_of(analysis, process, "rank");
    process->world = number_of(analysis, process, "world_size");
    uint64_t opened = GP_MIN(process->status.opened, GP_MAX_TIME);
    process->begin = opened && (!input->first || opened < input->first) ? opened : input->first;
    process->end =
        GP_MAX(GP_MAX(input->last, GP_MIN(process->status.closed, GP_MAX_TIME)), process->begin);
    if (process->pauses)
        note_capture(&outline, GP_MIN(process->end, to));
    gp_rhythm_conclude(outline.rhythm, process);
    return ok && (!process->pauses || !outline.has_graphs ||
                  gp_replays_find(process, analysis->catalog, from, to));
}

void gp_outline_move(struct gp_process *process)
{
    int64_t offset = process->clock.offset;
    uint64_t *times[] = {&process->begin,
                         &process->end,
                         &process->steady_from,
                         &process->steady_to,
                         &process->last_kernel,
                         &process->longest_capture.from,
                         &process->longest_capture.to};
    for (size_t i = 0; i < GP_COUNT(times); i++)
        *times[i] = gp_moved(*times[i], offset);
    GP_EACH (hole, process->holes)
        *hole = (struct gp_hole){gp_moved(hole->from, offset), gp_moved(hole->to, offset)};
    GP_EACH (total, process->local_totals)
        total->last = gp_moved(total->last, offset);
}
