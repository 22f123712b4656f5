#include "input/import/importer.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "input/import/record_cache.h"
#include "input/import/sorter.h"
#include "input/range_names.h"

#include <inttypes.h>

enum { MAX_PROCESSES = 4096, MAX_STATE_ROWS = 1 << 17, MAX_LABEL = 8 << 10 };

/* A time of 0 is a clock that was not read, unless other events come as soon after it as this. */
#define NEAR_ZERO (3600 * GP_SECOND)

/* The words of a row's key. */
enum { PROCESS, DUE, PRECEDENCE, ARRIVAL };

struct row {
    uint64_t key[GP_KEY_WORDS], kind;
    union {
        struct {
            uint64_t start, end;
        };
        struct gp_operation operation;
        struct gp_kernel kernel;
        struct gp_collective collective;
        struct gp_copy copy;
        struct gp_nvtx mark;
        struct gp_allocation allocation;
        struct gp_range_row range;
    } is;
};

struct state_row {
    enum gp_kind kind;
    uint64_t fields[GP_MAX_FIELDS];
};

struct gp_import_process {
    uint64_t key, index;
    struct gp_import *import;
    uint32_t pid;
    GP_LIST(struct state_row) state;
    uint64_t earliest, first, last; /* the least time but 0 that it was given; of what it keeps */
    uint64_t badly_timed;
    bool has_waits;
    struct gp_conversion_losses losses;
    struct gp_imported kept;
    UT_hash_handle hh;
};

struct gp_import {
    struct gp_catalog *names, *labels;
    struct gp_sorter sorter;
    struct gp_import_process *by_key;
    GP_LIST(struct gp_import_process *) processes;
    uint64_t rows, state_rows, latest, epoch;
    bool crowded;

    /* While the rows are drained. */
    struct gp_import_process *current;
    struct gp_converter *converter;
    struct gp_cache_writer writer;
};

struct gp_import *gp_import_new(void)
{
    struct gp_import *import = GP_NEW(struct gp_import);
    import->writer.catalog = import->names = gp_catalog_new();
    import->labels = gp_catalog_new();
    import->sorter.width = sizeof(struct row) / sizeof(uint64_t);
    return import;
}

void gp_import_free(struct gp_import *import)
{
    GP_EACH (process, import->processes) {
        gp_spool_free(&(*process)->kept.state);
        gp_spool_free(&(*process)->kept.events);
        free((*process)->state.items);
    }
    GP_HASH_FREE(import->by_key);
    free(import->processes.items);
    gp_sorter_free(&import->sorter);
    gp_catalog_free(import->names);
    gp_catalog_free(import->labels);
    free(import);
}

struct gp_import_process *gp_import_find(const struct gp_import *import, uint64_t key)
{
    struct gp_import_process *process;
    HASH_FIND(hh, import->by_key, &key, sizeof key, process);
    return process;
}

struct gp_import_process *gp_import_process(struct gp_import *import, uint64_t key, uint32_t pid)
{
    struct gp_import_process *process = gp_import_find(import, key);
    if (process || (import->crowded = import->processes.count == MAX_PROCESSES))
        return process;
    process = GP_NEW(struct gp_import_process);
    *process = (struct gp_import_process){key, import->processes.count, import, pid,
                                          .kept.rank = {-1, -1}};
    HASH_ADD(hh, import->by_key, key, sizeof key, process);
    return *GP_ADD(import->processes) = process;
}

size_t gp_import_index(const struct gp_import_process *process)
{
    return process->index;
}

void gp_import_set_pid(struct gp_import_process *process, uint32_t pid)
{
    process->pid = pid;
}

/* A text that is cut keeps a hash of the whole, so that two that differ stay apart. */
static uint64_t add_text(struct gp_catalog *catalog, const char *text, size_t size, size_t limit)
{
    if (!size || (size <= limit && !memchr(text, '\0', size)))
        return gp_catalog_add_text(catalog, text, size);
    char *kept = gp_text_inert(text, GP_MIN(size, limit));
    if (size > limit)
        gp_append(&kept, "…%08x", gp_hash_key(text, size));
    uint64_t id = gp_catalog_add_text(catalog, kept, strlen(kept));
    free(kept);
    return id;
}

uint64_t gp_import_text(struct gp_import *import, enum gp_text_use use, const char *text,
                        size_t size)
{
    return add_text(import->names, text, size, use);
}

uint64_t gp_import_range_name(struct gp_import *import, const char *text, size_t size)
{
    size = gp_range_name_without_call(text, size);
    return size <= GP_OF_RANGE && !memchr(text, '\0', size)
               ? gp_catalog_add_range_name(import->names, text, size)
               : add_text(import->names, text, size, GP_OF_RANGE);
}

uint64_t gp_import_shapes(struct gp_import *import, const char *text, size_t size)
{
    return size && size <= GP_MAX_SHAPES_TEXT && !memchr(text, '\0', size)
               ? gp_catalog_add_shapes(import->names, text, size)
               : 0;
}

uint64_t gp_import_label(struct gp_import *import, const char *text, size_t size)
{
    return add_text(import->labels, text, size, MAX_LABEL);
}

uint64_t gp_import_define(struct gp_import *import, enum gp_kind kind, const void *record)
{
    return gp_catalog_define(import->names, kind, record);
}

static bool is_operation(uint64_t kind)
{
    return kind == GP_KIND_kernel || kind == GP_KIND_copy || kind == GP_KIND_fill;
}

static bool is_range(uint64_t kind)
{
    return gp_row_is_nested_range(kind) || kind == GP_FREE_RANGE;
}

static bool has_end(uint64_t kind)
{
    return kind < GP_KIND_COUNT ? gp_schemas[kind].fields[1].coding == GP_END
                                : kind != GP_MEMORY_LEVEL;
}

static bool is_unended(const struct row *row)
{
    return is_range(row->kind) && row->is.end == GP_UNENDED;
}

static uint64_t last_time(const struct row *row)
{
    return has_end(row->kind) && !is_unended(row) ? row->is.end : row->is.start;
}

static bool is_timed(const struct row *row)
{
    return row->is.start <= last_time(row) && last_time(row) < GP_MAX_TIME - GP_SECOND;
}

void gp_import_event(struct gp_import_process *process, unsigned kind, const void *record)
{
    if (!process)
        return;
    struct gp_import *import = process->import;
    struct row *row = gp_sorter_add(&import->sorter);
    *row = (struct row){{[PROCESS] = process->index, [ARRIVAL] = import->rows++}, kind};
    memcpy(&row->is, record, gp_row_size(kind));
    if (!is_timed(row))
        return;
    bool encloses = is_range(kind) || kind == GP_PYTHON_FRAME;
    row->key[DUE] = row->is.start + (gp_lead_of(kind) ? 0 : GP_LEAD);
    row->key[PRECEDENCE] = (encloses ? GP_MAX_TIME : 2 * GP_MAX_TIME) -
                           (is_unended(row) ? GP_UNENDED : last_time(row));
    if (row->is.start && (!process->earliest || row->is.start < process->earliest))
        process->earliest = row->is.start;
    import->latest = GP_MAX(import->latest, last_time(row));
    process->has_waits |= kind == GP_OS_WAIT;
}

static void keep_state(struct gp_import_process *process, enum gp_kind kind, const void *record)
{
    struct state_row *row = GP_ADD(process->state);
    row->kind = kind;
    memcpy(row->fields, record, gp_schemas[kind].count * sizeof(uint64_t));
}

void gp_import_state(struct gp_import_process *process, enum gp_kind kind, const void *record)
{
    if (process && process->import->state_rows++ < MAX_STATE_ROWS)
        keep_state(process, kind, record);
}

void gp_import_say(struct gp_import_process *process, enum gp_kind kind, const char *key,
                   const char *format, ...)
{
    if (!process)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_vformat(format, arguments);
    va_end(arguments);
    struct gp_meta pair = {gp_import_label(process->import, key, strlen(key)),
                           gp_import_label(process->import, text, strlen(text))};
    free(text);
    if (!pair.value)
        return;
    GP_EACH (row, process->state) {
        if (row->kind == kind && row->fields[0] == pair.key) {
            row->fields[1] = pair.value;
            return;
        }
    }
    keep_state(process, kind, &pair);
}

void gp_import_set_rank(struct gp_import_process *process, int64_t rank, int64_t world)
{
    if (process && rank >= 0 && rank < INT32_MAX)
        process->kept.rank = (struct gp_import_rank){rank, world > rank ? world : -1};
}

static void cache_event(void *context, enum gp_kind kind, const void *record)
{
    struct gp_import *import = context;
    struct gp_import_process *process = import->current;
    const uint64_t *times = record;
    process->first = process->first ? GP_MIN(process->first, times[0]) : times[0];
    process->last = GP_MAX(process->last, times[has_end(kind)]);
    gp_cache_writer_add(&import->writer, kind, record);
}

static void end_process(struct gp_import *import)
{
    if (!import->current)
        return;
    import->current->losses = gp_converter_finish(import->converter);
    import->current->kept.events = gp_cache_writer_finish(&import->writer);
}

static void take_row(void *context, void *sorted)
{
    struct gp_import *import = context;
    struct row *row = sorted;
    struct gp_import_process *process = import->processes.items[row->key[PROCESS]];
    if (process != import->current) {
        end_process(import);
        import->current = process;
        import->converter =
            gp_converter_new(import->names, process->has_waits, cache_event, import);
    }
    bool zero_is_a_time =
        process->earliest < NEAR_ZERO && (row->is.end || !is_operation(row->kind));
    if (is_timed(row) && (row->is.start || zero_is_a_time)) {
        if (has_end(row->kind) && !is_unended(row))
            row->is.end += import->epoch;
        row->is.start += import->epoch;
        gp_converter_add(import->converter, row->key[DUE] + import->epoch, (unsigned)row->kind,
                         &row->is);
    } else if (is_operation(row->kind)) {
        struct gp_untimed untimed = {process->earliest + import->epoch, row->is.operation.stream,
                                     row->is.operation.correlation,
                                     row->kind == GP_KIND_kernel ? row->is.kernel.shape : 0};
        cache_event(import, GP_KIND_untimed, &untimed);
    } else {
        process->badly_timed++;
    }
}

static void say_count(struct gp_import_process *process, const char *topic, uint64_t count,
                      const char *what)
{
    if (count)
        gp_import_say(process, GP_KIND_notice, topic, "%s: %s.", what, GP_NUMBER(count));
}

static void keep_whole_state(struct gp_import_process *process, bool whole)
{
    struct gp_import *import = process->import;
    const struct gp_import_rank *rank = &process->kept.rank;
    if (rank->rank >= 0)
        gp_import_say(process, GP_KIND_meta, "rank", "%" PRId64, rank->rank);
    if (rank->world > 0)
        gp_import_say(process, GP_KIND_meta, "world_size", "%" PRId64, rank->world);
    say_count(process, "nesting", process->losses.clipped,
              "ranges cut short at the end of their enclosing range");
    say_count(process, "times", process->badly_timed, "host events left out for unusable times");
    keep_state(process, GP_KIND_status,
               &(struct gp_status){process->first, process->first, process->last, whole});

    struct gp_cache_writer writer = {import->labels};
    GP_EACH (row, process->state)
        gp_cache_writer_add(&writer, row->kind, row->fields);
    process->kept.state = gp_cache_writer_finish(&writer);
}

static int by_key(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_import_process *const *)a)->key,
                    (*(struct gp_import_process *const *)b)->key);
}

/* The run's id is a digest of the content, so that a copy of a file is known even when gzipped. */
static void hand_over(struct gp_import *import, struct gp_input *input, uint64_t digest)
{
    const struct gp_input file = *input;
    GP_SORT(import->processes, by_key);
    GP_EACH (each, import->processes) {
        struct gp_import_process *process = *each;
        struct gp_imported *kept = GP_NEW(struct gp_imported);
        *kept = process->kept;
        process->kept = (struct gp_imported){0};
        *input = (struct gp_input){.format = file.format,
                                   .path = input->path ? input->path : gp_format("%s", file.path),
                                   .pid = process->pid,
                                   .bytes = GP_MAX(file.bytes / import->processes.count, 1),
                                   .first = process->first,
                                   .last = process->last,
                                   .state = kept};
        snprintf(input->run, sizeof input->run, "%016" PRIx64, digest);
        input = &kept->next;
    }
}

bool gp_import_finish(struct gp_import *import, struct gp_input *input, uint64_t epoch, bool whole)
{
    if (import->crowded)
        return gp_error("%s: it holds more than %d processes, which is the limit.", input->path,
                        MAX_PROCESSES);
    /* To the analysis a time of 0 is no time. */
    bool starts_at_zero = false;
    GP_EACH (process, import->processes)
        starts_at_zero |= (*process)->earliest < NEAR_ZERO;
    import->epoch = epoch && epoch < GP_MAX_TIME - import->latest ? epoch
        : starts_at_zero                              ? GP_MS
                                                      : 0;
    int error = gp_sorter_drain(&import->sorter, take_row, import);
    end_process(import);

    uint64_t digest = 0;
    GP_EACH (process, import->processes) {
        keep_whole_state(*process, whole);
        const struct gp_imported *kept = &(*process)->kept;
        error = error ? error : kept->events.error ? kept->events.error : kept->state.error;
        digest = digest * 31 + kept->events.digest + (kept->state.digest << 32);
    }
    if (error)
        return gp_spool_report_error(input->path, error);
    hand_over(import, input, digest);
    for (enum gp_limit limit = 0; limit < GP_LIMIT_COUNT; limit++)
        input->limits_met[limit] = gp_limit_times_met(import->names, limit);
    return true;
}
