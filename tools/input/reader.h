/* What the reader of each format provides, and the order in which it sends records. */
#ifndef GP_READER_H
#define GP_READER_H

#include "input/catalog.h"
#include "input/ring/slow_mark.h"

#include <gpuprobe/format.h>

#include <stdbool.h>

/* Events come in the order of their times, but stacks come this much before the host's other
 * events, and those this much before the GPU's. So when an operation comes its launch has, even if
 * the GPU's clock is a little ahead, and when a call comes its stack has. */
#define GP_LEAD 200000

/* No time in an event passes this, so sums and differences of times cannot wrap. */
#define GP_MAX_TIME (UINT64_C(1) << 62)

/* A time on another clock. 0 and anything past GP_MAX_TIME stand for no time, and stay. */
static inline uint64_t gp_moved(uint64_t time, int64_t offset)
{
    if (!time || time > GP_MAX_TIME)
        return time;
    if (offset > 0 && (uint64_t)offset > GP_MAX_TIME - time)
        return GP_MAX_TIME;
    return (int64_t)time + offset < 1 ? 1 : time + (uint64_t)offset;
}

#define GP_KIND_BIT(name) (UINT64_C(1) << GP_KIND_##name)
#define GP_GPU_KINDS                                                                     \
    (GP_KIND_BIT(kernel) | GP_KIND_BIT(copy) | GP_KIND_BIT(fill) | GP_KIND_BIT(sample) | \
     GP_KIND_BIT(telemetry) | GP_KIND_BIT(whole_replay) | GP_KIND_BIT(migration) |       \
     GP_KIND_BIT(detail_sample))
#define GP_ALL_KINDS UINT64_MAX

/* How much before the GPU's events of the same time an event of this kind comes. */
static inline uint64_t gp_lead_of(enum gp_kind kind)
{
    return GP_GPU_KINDS >> kind & 1 ? 0 : kind == GP_KIND_stack ? 2 * GP_LEAD : GP_LEAD;
}

static inline uint64_t gp_kinds_with_role(enum gp_role role)
{
    uint64_t kinds = 0;
    for (enum gp_kind kind = 0; kind < GP_KIND_COUNT; kind++)
        kinds |= (uint64_t)(gp_schemas[kind].role == role) << kind;
    return kinds;
}

/* `record` is the kind's struct, and lasts for the call. State may come at any point, and again. */
typedef void gp_consumer(void *context, enum gp_kind kind, const void *record);

struct gp_input {
    const struct gp_input_format *format;
    char *path;
    char run[GP_RUN_ID_SIZE + 1];
    uint32_t pid;
    uint64_t bytes;
    uint64_t first, last; /* the times that its events lie between; 0 if it has none */
    bool wrapped;         /* its beginning has been overwritten */
    int write_error;      /* the errno of a failed write that ended the recording, or 0 */
    uint64_t damaged;     /* frames that are missing or cannot be read */
    void *state;          /* the format's own */
    uint64_t limits_met[GP_LIMIT_COUNT]; /* how often, while its file was imported */
    struct gp_slow_mark slow;

    /* Set by the caller. A read may leave out the events that lie wholly outside these times, but
     * for the starts of ranges that are open at `from`, and allocations. A `to` of 0 is no end. */
    uint64_t from, to;
};

struct gp_input_format {
    bool (*recognises)(const void *start, size_t size);
    bool (*open)(struct gp_input *input, int fd);
    bool (*read)(struct gp_input *input, struct gp_catalog *catalog, uint64_t kinds,
                 gp_consumer *consume, void *context);
    void (*close)(struct gp_input *input);
};

/* Of those in a folder, only the first kind here is read. */
enum gp_content {
    GP_RECORDING,
    GP_TORCH_TRACE,
    GP_NSYS_EXPORT,
    GP_NSYS_REPORT,
    GP_OWN_EXPORT, /* what gpuprobe wrote in another profiler's format */
    GP_NO_TRACE,
};

/* Says that the file is in no format that can be read, and returns false. `what` it is instead may
 * be NULL. */
bool gp_input_refuse(const char *path, const char *what);

#endif
