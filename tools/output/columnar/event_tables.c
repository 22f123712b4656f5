#include "output/columnar/event_tables.h"

#include "base/names/names.h"
#include "hardware/occupancy.h"
#include "input/import/cupti_terms.h"
#include "tables/sources.h"

/* The GPU rests for a microsecond or two after every kernel, which would double the rows. */
#define SHORTEST_QUEUED (5 * GP_US)

/* Texts */

static char *spell_word(const struct gp_job *job, const struct gp_lazy_text *text)
{
    (void)job;
    return gp_format("%s", (const char *)text->subject);
}

static char *spell_name(const struct gp_job *job, const struct gp_lazy_text *text)
{
    return gp_format("%s", gp_text(job, text->id));
}

static char *spell_kernel(const struct gp_job *job, const struct gp_lazy_text *text)
{
    return gp_name_demangle(gp_text(job, text->id - 1), true);
}

static char *spell_range(const struct gp_job *job, const struct gp_lazy_text *text)
{
    return gp_range_path(job, text->subject);
}

static char *spell_module(const struct gp_job *job, const struct gp_lazy_text *text)
{
    return gp_module_path(job, text->subject);
}

static inline struct gp_lazy_text word(const char *const *words, size_t index)
{
    return (struct gp_lazy_text){index + 1, words[index], spell_word};
}

static inline struct gp_lazy_text name(uint64_t id)
{
    return (struct gp_lazy_text){id, NULL, spell_name};
}

static inline struct gp_lazy_text range(const struct gp_node *node)
{
    const struct gp_node *inner = node ? node->range : NULL;
    return (struct gp_lazy_text){inner ? inner->id.n + 1 : 0, inner, spell_range};
}

static inline struct gp_lazy_text module(const struct gp_node *node)
{
    return (struct gp_lazy_text){node->module ? node->module->id.n + 1 : 0, node->module,
                                 spell_module};
}

static inline struct gp_lazy_text site(const struct gp_node *node)
{
    const struct gp_call_site *line = node ? node->site : NULL;
    return line ? (struct gp_lazy_text){line->id.n + 1, line->text, spell_word} : name(0);
}

static inline struct gp_lazy_text kernel_name(const struct gp_kernel_type *type)
{
    return (struct gp_lazy_text){type->key.shape.name + 1, NULL, spell_kernel};
}

/* Numbers */

static inline struct gp_value nonzero(uint64_t whole)
{
    return gp_maybe(whole, whole);
}

static inline struct gp_value correlation(uint64_t id)
{
    return gp_maybe(id && id != GP_UNCORRELATED, id);
}

/* NVML's readings are stored plus one. */
static inline struct gp_value reading(uint64_t stored)
{
    return gp_maybe(stored, stored - 1);
}

static inline double thousandths(uint64_t stored)
{
    return stored ? (double)(stored - 1) / 1000 : NAN;
}

/* The tables. C(type, name, value) is a column; its value may use `event`, `job`, and `it`, which
 * is the table's own kind of event. */

/* clang-format off */
#define PROCESS(C)                                                                                 \
    C(MAYBE, rank, gp_maybe(event->process->rank >= 0, (uint64_t)event->process->rank))            \
    C(WHOLE, pid, event->process->input->pid)

#define SPAN(C, start, end)                                                                        \
    C(WHOLE, start_ns, gp_since_begin(job, start))                                                 \
    C(WHOLE, duration_ns, (end) - (start))

#define PHASE(C) C(TEXT, phase, word(gp_phase_names, event->stretch->phase))

#define OPERATION(C)                                                                               \
    PROCESS(C)                                                                                     \
    C(WHOLE, device, it->stream->gpu->limits.id)                                                   \
    C(WHOLE, stream, it->stream->key.id)                                                           \
    SPAN(C, it->work.start, it->work.end)                                                          \
    PHASE(C)                                                                                       \
    C(TEXT, range, range(it->work.context))                                                        \
    C(TEXT, module, module(it->source.node))                                                       \
    C(TEXT, operator, name(it->source.node->use.name))                                             \
    C(TEXT, pass, it->source.node->use.name ? word(gp_pass_names, it->source.node->use.pass)       \
                                            : name(0))                                             \
    C(TEXT, site, site(it->source.node->site ? it->source.node : it->work.context))                \
    C(MAYBE, correlation, correlation(it->record->correlation))                                    \
    C(MAYBE, graph, nonzero(it->record->graph))

#define KERNELS(C)                                                                                 \
    OPERATION(C)                                                                                   \
    C(TEXT, name, kernel_name(it->work.kernel))                                                    \
    C(WHOLE, blocks, gp_shape_blocks(it->shape))                    \
    C(WHOLE, threads_per_block, gp_shape_threads(it->shape))

#define COPIES(C)                                                                                  \
    OPERATION(C)                                                                                   \
    C(TEXT, kind, word(gp_copy_names, it->work.copy_kind))                                         \
    C(WHOLE, bytes, it->work.bytes)

#define CALLS(C)                                                                                   \
    PROCESS(C)                                                                                     \
    C(WHOLE, thread, it->thread->tid)                                                              \
    SPAN(C, it->start, it->end)                                                                    \
    PHASE(C)                                                                                       \
    C(TEXT, name, name(it->type->name))                                                            \
    C(TEXT, range, range(it->context))                                                             \
    C(TEXT, site, site(it->context))                                                               \
    C(MAYBE, correlation, correlation(it->correlation))                                            \
    C(WHOLE, result, it->result)

#define RANGES(C)                                                                                  \
    PROCESS(C)                                                                                     \
    C(WHOLE, thread, it->thread->tid)                                                              \
    C(WHOLE, start_ns, gp_since_begin(job, it->start))                                             \
    C(MAYBE, duration_ns, gp_maybe(event->kind != GP_EVENT_MARK, it->end - it->start))             \
    C(TEXT, name, name(it->record->name))                                                          \
    C(TEXT, domain, name(it->record->domain))                                                      \
    C(TEXT, path, range(it->node))

#define GAPS(C)                                                                                    \
    PROCESS(C)                                                                                     \
    C(WHOLE, device, event->gap->gpu->limits.id)                                                   \
    SPAN(C, it->start, it->end)                                                                    \
    PHASE(C)                                                                                       \
    C(TEXT, cause, word(gp_part_names, it->cause))                                                 \
    C(TEXT, range, range(it->context))                                                             \
    C(TEXT, site, site(it->context))                                                               \
    C(TEXT, blocked_in, name(it->state))

#define STEPS(C)                                                                                   \
    PROCESS(C)                                                                                     \
    SPAN(C, event->start, event->end)                                                              \
    PHASE(C)                                                                                       \
    C(WHOLE, number, it->number)                                                                   \
    C(WHOLE, busy_ns, GP_BUSY(&it->split))                                                         \
    C(WHOLE, idle_ns, GP_IDLE(&it->split))

#define ALLOCATIONS(C)                                                                             \
    PROCESS(C)                                                                                     \
    C(WHOLE, device, it->gpu->limits.id)                                                           \
    C(WHOLE, time_ns, gp_since_begin(job, it->record->time))                                       \
    C(WHOLE, address, it->record->address)                                                         \
    C(WHOLE, allocated_bytes, it->allocated.bytes)                                                 \
    C(WHOLE, freed_bytes, it->freed.bytes)                                                         \
    C(WHOLE, live_bytes, it->live_bytes)                                                           \
    C(TEXT, site, site(it->allocated.holder ? it->allocated.holder : it->freed.holder))

#define READINGS(C)                                                                                \
    PROCESS(C)                                                                                     \
    C(WHOLE, device, it->device)                                                                   \
    C(WHOLE, time_ns, gp_since_begin(job, it->time))                                               \
    C(REAL, utilisation, thousandths(it->utilisation))                                             \
    C(REAL, sm_active, thousandths(it->sm_active))                                                 \
    C(REAL, occupancy, thousandths(it->occupancy))                                                 \
    C(REAL, tensor, thousandths(it->tensor))                                                       \
    C(REAL, dram, thousandths(it->dram))                                                           \
    C(REAL, power_w, thousandths(it->power_mw))                                                    \
    C(MAYBE, sm_mhz, reading(it->sm_mhz))                                                          \
    C(MAYBE, memory_used_bytes, reading(it->memory_used))
/* clang-format on */

#define AS_FIELD(type, title, value) {#title, GP_##type##_CELL},
#define AS_CELL(type, title, value) gp_batch_put_##type(batch, column++, value);

/* Defines table_fields[], and put_table(), which adds a row. */
#define TABLE(table, COLUMNS, subject)                                            \
    static const struct gp_batch_field table##_fields[] = {COLUMNS(AS_FIELD){0}}; \
    static void put_##table(struct gp_batch *batch, const struct gp_event *event, \
                            const struct subject *it)                             \
    {                                                                             \
        const struct gp_job *job = batch->job;                                    \
        struct gp_batch_column *column = batch->columns;                          \
        COLUMNS(AS_CELL)                                                          \
        gp_batch_end_row(batch);                                                  \
    }

TABLE(kernels, KERNELS, gp_operation_event)
TABLE(copies, COPIES, gp_operation_event)
TABLE(calls, CALLS, gp_call_event)
TABLE(ranges, RANGES, gp_range_event)
TABLE(gaps, GAPS, gp_gap_piece)
TABLE(steps, STEPS, gp_step_event)
TABLE(allocations, ALLOCATIONS, gp_allocation_event)
TABLE(readings, READINGS, gp_telemetry)

/* For a table with one row for each event. */
#define TAKE_EACH(table)                                                           \
    static void take_##table(struct gp_batch *batch, const struct gp_event *event) \
    {                                                                              \
        put_##table(batch, event, event->any);                                     \
    }

TAKE_EACH(kernels)
TAKE_EACH(copies)
TAKE_EACH(calls)
TAKE_EACH(ranges)
TAKE_EACH(steps)

/* A gap may reach into later phases. Each piece has the phase that it starts in. */
static void take_gaps(struct gp_batch *batch, const struct gp_event *event)
{
    GP_EACH_PIECE (piece, event->gap) {
        if (piece->cause == GP_IDLE_QUEUED && piece->end - piece->start < SHORTEST_QUEUED)
            continue;
        struct gp_event own = *event;
        while (own.stretch->to <= piece->start && own.stretch->to != UINT64_MAX)
            own.stretch++;
        put_gaps(batch, &own, piece);
    }
}

/* For what is of a whole GPU, and so comes whatever is selected. */
static bool is_wanted(const struct gp_batch *batch, uint64_t time, uint64_t device)
{
    const struct gp_job *job = batch->job;
    return gp_is_selected(job, time) && gp_selects_device(&job->options, device);
}

static void take_allocations(struct gp_batch *batch, const struct gp_event *event)
{
    const struct gp_allocation *record = event->allocation->record;
    if (event->allocation->gpu && is_wanted(batch, record->time, record->device))
        put_allocations(batch, event, event->allocation);
}

static void take_readings(struct gp_batch *batch, const struct gp_event *event)
{
    const struct gp_telemetry *record = event->reading->record;
    if (is_wanted(batch, record->time, record->device))
        put_readings(batch, event, record);
}

#define ENTRY(table, kinds) {#table, table##_fields, kinds, take_##table},

/* clang-format off */
const struct gp_event_table gp_event_tables[] = {
    ENTRY(kernels, GP_ON(KERNEL))
    ENTRY(copies, GP_ON(COPY))
    ENTRY(calls, GP_ON(CALL))
    ENTRY(ranges, GP_ON(RANGE_CLOSE) | GP_ON(MARK))
    ENTRY(gaps, GP_ON(GAP))
    ENTRY(steps, GP_ON(STEP))
    ENTRY(allocations, GP_ON(ALLOCATION))
    ENTRY(readings, GP_ON(READING))
    {0}};
/* clang-format on */
