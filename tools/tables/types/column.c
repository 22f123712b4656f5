#include "tables/types/column.h"

#include <inttypes.h>

enum { MAX_STACK = 128 };

/* Defines a reader, in which `value` is the member. */
#define READER(name, type, result)                                                 \
    struct gp_value name(const struct gp_job *job, const struct gp_column *column, \
                         const void *member)                                       \
    {                                                                              \
        __typeof__(type) const *value = member;                                    \
        (void)job, (void)column;                                                   \
        return result;                                                             \
    }

READER(gp_read_count, uint64_t, gp_whole(*value))
READER(gp_read_nonzero, uint64_t, gp_maybe(*value, *value))
READER(gp_read_moment, uint64_t, gp_whole(gp_since_begin(job, *value)))
READER(gp_read_real, double, gp_real(*value))
READER(gp_read_rounded, double, gp_real(round(*value)))
READER(gp_read_mean, struct gp_mean, gp_real(gp_mean_of(*value)))
READER(gp_read_flag, bool, gp_flag(*value))
READER(gp_read_text, const char *, gp_string(*value))
READER(gp_read_name, uint64_t, gp_string(gp_text_or_null(job, *value)))
READER(gp_read_enum, unsigned, gp_string(column->words[*value]))
READER(gp_read_path, const struct gp_node *, gp_owned_string(gp_range_path(job, *value)))
READER(gp_read_rank, const struct gp_process *,
       *value ? gp_maybe((*value)->rank >= 0, (uint64_t)(*value)->rank) : GP_NOTHING)

/* clang-format off */
static READER(read_mean_time, struct gp_distribution, gp_real(gp_distribution_mean(value)))
static READER(read_quantile, struct gp_distribution, gp_real(gp_distribution_quantile(value, column->quantile)))
static READER(read_deviation, struct gp_distribution, gp_real(gp_distribution_deviation(value)))
static READER(read_exactness, struct gp_distribution, gp_flag(gp_distribution_is_exact(value)))
static READER(read_own_rank, struct gp_process, gp_maybe(value->rank >= 0, (uint64_t)value->rank))
static READER(read_pid, struct gp_process, gp_whole(value->input->pid))
static READER(read_line, int, gp_whole((uint64_t)*value))

/* Defines `name_columns()` for a struct that is declared elsewhere. */
#define COLUMNS(name, type, ...)                                          \
    const struct gp_column *name##_columns(void)                          \
    {                                                                     \
        typedef type row __attribute__((unused));                         \
        static const struct gp_column columns[] = {__VA_ARGS__, {0}};     \
        return columns;                                                   \
    }

COLUMNS(gp_distribution, struct gp_distribution,
    {"count", offsetof(row, count), GP_COLUMN_COUNT},
    {"total_ns", offsetof(row, total), GP_COLUMN_COUNT},
    {"mean_ns", 0, GP_REAL_COLUMN, read_mean_time},
    {"median_ns", 0, GP_REAL_COLUMN, read_quantile, .quantile = 0.5},
    {"p90_ns", 0, GP_REAL_COLUMN, read_quantile, .quantile = 0.9},
    {"p99_ns", 0, GP_REAL_COLUMN, read_quantile, .quantile = 0.99},
    {"min_ns", offsetof(row, min), GP_COLUMN_COUNT, GP_IF(count)},
    {"max_ns", offsetof(row, max), GP_COLUMN_COUNT, GP_IF(count)},
    {"deviation_ns", 0, GP_REAL_COLUMN, read_deviation},
    {"exact", 0, GP_FLAG_COLUMN, read_exactness})

COLUMNS(gp_process, struct gp_process,
    {"rank", 0, GP_WHOLE_COLUMN, read_own_rank},
    {"pid", 0, GP_WHOLE_COLUMN, read_pid})

COLUMNS(gp_gpu, struct gp_gpu,
    {"process", offsetof(row, process), GP_COLUMN_PROCESS},
    {"device", offsetof(row, limits.id), GP_COLUMN_COUNT})

COLUMNS(gp_xyz, uint64_t,
    {"x", 0, GP_COLUMN_COUNT},
    {"y", sizeof(row), GP_COLUMN_COUNT},
    {"z", 2 * sizeof(row), GP_COLUMN_COUNT})

COLUMNS(gp_call_site, struct gp_call_site,
    {"text", offsetof(row, text), GP_COLUMN_TEXT},
    {"file", offsetof(row, file), GP_COLUMN_TEXT},
    {"line", offsetof(row, line), GP_WHOLE_COLUMN, read_line, GP_IF(file)},
    {"function", offsetof(row, function), GP_COLUMN_TEXT})

static gp_column_lister list_stack;

COLUMNS(gp_call_stack, struct gp_call_site,
    {"site", 0, GP_COLUMN_SPLICE(gp_call_site)},
    {"stack", 0, GP_COLUMN_LIST(row, list_stack, TEXT)})
/* clang-format on */

static void list_stack(const struct gp_job *job, const void *member,
                       const struct gp_item_sink *sink)
{
    const struct gp_call_site *site = member;
    GP_EACH_FRAME (frame, job->catalog, site->python ? site->python : site->native, MAX_STACK) {
        char *text = frame->file
                         ? gp_format("%s:%d (%s)", gp_text(job, frame->file), (int)frame->line,
                                     gp_text(job, frame->function))
                         : gp_format("%s+0x%" PRIx64, gp_text(job, frame->module), frame->offset);
        sink->put(sink->context, NULL, gp_string(text));
        free(text);
    }
}

const void *gp_column_member(const struct gp_column *column, const void *row)
{
    const char *bytes = row;
    bool known = row && !column->condition_size;
    for (size_t i = 0; row && i < column->condition_size; i++)
        known |= bytes[column->condition + i] != 0;
    if (!known)
        return NULL;
    const void *member = bytes + column->offset;
    return column->by_pointer ? *(const void *const *)member : member;
}

struct gp_value gp_column_value(const struct gp_job *job, const struct gp_column *column,
                                const void *row)
{
    const void *member = gp_column_member(column, row);
    return member ? column->read(job, column, member) : GP_NOTHING;
}
