#include "analysis/survey.h"

#include "analysis/rhythm.h"

#include <ctype.h>

enum { MAX_STATE_ROWS = 8192, MAX_HOLES = 32, MAX_LOCAL_TOTALS = 64 };

/* How long before its frame a record may have been made. */
#define LATENESS (300 * GP_MS)

struct keyed {
    uint64_t key[1 + 3]; /* the kind, then the row's key */
    size_t index;
    UT_hash_handle hh;
};

struct state_survey {
    struct gp_process *process;
    struct keyed *rows;
};

struct gp_device_use *gp_process_device(struct gp_process *process, uint64_t id)
{
    id = GP_MIN(id, GP_DEVICE_IDS - 1);
    struct gp_device_use **slot = GP_AT(process->devices, id);
    if (!*slot) {
        *slot = GP_NEW(struct gp_device_use);
        (*slot)->process = process;
        (*slot)->limits.id = id;
    }
    return *slot;
}

/* Sets the row with this record's key in `list`, a GP_LIST of the kind's struct. */
static void keep(struct state_survey *survey, void *list, size_t count, enum gp_kind kind,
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
static void take_status(struct gp_process *process, const struct gp_status *status)
{
    struct gp_status before = process->status;
    process->status = *status;
    if (before.opened)
        process->status.opened = before.opened;
    bool lossy = losses_of(status) != losses_of(&before);
    if (!before.opened || (!lossy && status->opened == before.closed))
        return;
    struct gp_hole hole = {before.closed - GP_MIN(before.closed, LATENESS),
                           lossy ? status->closed : status->opened};
    struct gp_hole *last =
        process->holes.count ? &process->holes.items[process->holes.count - 1] : NULL;
    if (last && (last->to >= hole.from || process->holes.count == MAX_HOLES))
        last->to = hole.to;
    else
        *GP_ADD(process->holes) = hole;
}

static void take_state(void *context, enum gp_kind kind, const void *record)
{
    struct state_survey *survey = context;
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

bool gp_survey_state(struct gp_analysis *analysis, struct gp_process *process)
{
    struct state_survey survey = {process, NULL};
    struct gp_input *input = process->input;
    bool ok =
        gp_input_read(input, analysis->catalog, gp_kinds_with_role(GP_STATE), take_state, &survey);
    GP_HASH_FREE(survey.rows);

    process->rank = number_of(analysis, process, "rank");
    process->world = number_of(analysis, process, "world_size");
    uint64_t opened = GP_MIN(process->status.opened, GP_MAX_TIME);
    process->begin = opened && (!input->first || opened < input->first) ? opened : input->first;
    process->end =
        GP_MAX(GP_MAX(input->last, GP_MIN(process->status.closed, GP_MAX_TIME)), process->begin);
    return ok;
}

uint64_t gp_step_key(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        if (!isdigit((unsigned char)*name))
            hash = (hash ^ (unsigned char)*name) * UINT64_C(1099511628211);
    return hash | 1;
}

struct rhythm_survey {
    struct gp_analysis *analysis;
    struct gp_process *process;
    struct gp_rhythm *rhythm;
};

static void note_local_total(struct gp_process *process, uint64_t bytes, uint64_t time)
{
    size_t at = 0;
    while (at < process->local_totals.count && process->local_totals.items[at].bytes != bytes)
        at++;
    if (bytes && at < MAX_LOCAL_TOTALS)
        *GP_AT(process->local_totals, at) = (struct gp_local_total){bytes, time};
}

static void take_event(void *context, enum gp_kind kind, const void *record)
{
    const struct rhythm_survey *survey = context;
    const struct gp_analysis *analysis = survey->analysis;
    uint64_t time = *(const uint64_t *)record;
    if (time < analysis->from || time >= analysis->to)
        return;
    if (kind == GP_KIND_nvtx) {
        gp_rhythm_range(survey->rhythm, record);
        return;
    }
    const struct gp_kernel *kernel = record;
    const struct gp_shape *shape = gp_catalog_get(analysis->catalog, GP_KIND_shape, kernel->shape);
    survey->process->last_kernel = kernel->start;
    note_local_total(survey->process, shape->local_total, kernel->start);
    if (gp_selects_stream(&analysis->options,
                          gp_catalog_get(analysis->catalog, GP_KIND_stream, kernel->stream)))
        gp_rhythm_kernel(survey->rhythm, kernel, shape);
}

bool gp_survey_rhythm(struct gp_analysis *analysis, struct gp_process *process)
{
    struct rhythm_survey survey = {analysis, process, gp_rhythm_new(analysis->catalog)};
    bool ok = gp_input_read(process->input, analysis->catalog,
                            GP_KIND_BIT(kernel) | GP_KIND_BIT(nvtx), take_event, &survey);
    gp_rhythm_conclude(survey.rhythm, process);
    return ok;
}
