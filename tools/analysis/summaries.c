#include "analysis/summaries.h"

#include "analysis/projection.h"

#include <ctype.h>

const struct gp_nsys_direction gp_nsys_directions[] = {
    [GP_ELSEWHERE] = {0, "CUDA_MEMCPY_KIND_UNKNOWN", "Unknown"},
    [GP_UPLOAD] = {1, "CUDA_MEMCPY_KIND_HTOD", "Host-to-Device"},
    [GP_DOWNLOAD] = {2, "CUDA_MEMCPY_KIND_DTOH", "Device-to-Host"},
    [GP_ON_DEVICE] = {8, "CUDA_MEMCPY_KIND_DTOD", "Device-to-Device"},
    [GP_PEER] = {10, "CUDA_MEMCPY_KIND_PTOP", "Peer-to-Peer"},
    [GP_ON_HOST] = {9, "CUDA_MEMCPY_KIND_HTOH", "Host-to-Host"},
};

struct summing {
    const struct gp_analysis *analysis;
    struct gp_summary *summary;
    enum gp_summarised what;
    struct gp_summary_row *by_name[2];          /* by `pushed` */
    GP_LIST(struct gp_summary_row *) by_number; /* of a kernel row, a text or a kind of copy */
    struct gp_projector projector;
};

/* Steps back over the brackets that end at `end`. A < or > within parentheses is an operator. */
static size_t before_brackets(const char *name, size_t end, char closing)
{
    if (!end || name[end - 1] != closing)
        return end;
    int round = 0, pointed = 0;
    for (size_t at = end; --at > 0;) {
        pointed += round ? 0 : (name[at] == '>') - (name[at] == '<');
        round += (name[at] == ')') - (name[at] == '(');
        if (!round && !pointed)
            return at;
    }
    return end;
}

char *gp_base_name(const char *name)
{
    size_t size = strlen(name), end = before_brackets(name, before_brackets(name, size, ')'), '>'),
           start = end;
    while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
        start--;
    bool function =
        start < end && (!start || name[start - 1] == ':' || (name[start - 1] == ' ' && end < size));
    return function ? gp_format("%.*s", (int)(end - start), name + start) : gp_format("%s", name);
}

/* Takes the name. */
static struct gp_summary_row *row_named(struct summing *summing, char *name, bool pushed)
{
    struct gp_summary_row *row;
    HASH_FIND_STR(summing->by_name[pushed], name, row);
    if (row) {
        free(name);
        return row;
    }
    row = *GP_ADD(summing->summary->rows) = GP_NEW(struct gp_summary_row);
    row->name = name;
    row->pushed = pushed;
    HASH_ADD_KEYPTR(hh, summing->by_name[pushed], name, strlen(name), row);
    return row;
}

static void add(struct summing *summing, struct gp_summary_row *row, uint64_t value)
{
    gp_distribution_add(&row->values, value);
    summing->summary->total += value;
}

static char *operation_name(const struct summing *summing, const struct gp_seen_operation *seen)
{
    if (!seen->kernel)
        return seen->copy_kind == GP_FILLS
                   ? gp_format("[CUDA memset]")
                   : gp_format("[CUDA memcpy %s]", gp_nsys_directions[seen->copy_kind].label);
    if (summing->what == GP_KERNELS_BY_BASE_NAME)
        return gp_base_name(seen->kernel->full_name);
    return gp_format("%s", summing->what == GP_KERNELS_BY_NAME
                               ? seen->kernel->full_name
                               : gp_text(summing->analysis, seen->kernel->shape.name));
}

static void take_operation(void *context, const struct gp_seen_operation *seen)
{
    struct summing *summing = context;
    const struct gp_operation *operation = seen->operation;
    bool of_copies = summing->what == GP_COPY_TIMES || summing->what == GP_COPY_SIZES;
    if (of_copies != !seen->kernel || operation->start < summing->analysis->from)
        return;
    size_t number = seen->kernel ? seen->kernel->index : seen->copy_kind;
    struct gp_summary_row **row = GP_AT(summing->by_number, number);
    if (!*row)
        *row = row_named(summing, operation_name(summing, seen), false);
    add(summing, *row,
        summing->what == GP_COPY_SIZES ? seen->bytes : operation->end - operation->start);
}

static void add_to_text(struct summing *summing, uint64_t text, uint64_t ns)
{
    struct gp_summary_row **row = GP_AT(summing->by_number, text);
    if (!*row)
        *row = row_named(summing, gp_format("%s", gp_text(summing->analysis, text)), false);
    add(summing, *row, ns);
}

static void take_call(void *context, const struct gp_seen_call *seen)
{
    add_to_text(context, seen->call->name, seen->call->end - seen->call->start);
}

static void take_blocked(void *context, const struct gp_thread_use *thread, uint64_t state,
                         uint64_t start, uint64_t end)
{
    (void)thread;
    add_to_text(context, state, end - start);
}

static struct gp_summary_row *range_row(struct summing *summing, const struct gp_seen_range *range)
{
    return row_named(summing,
                     gp_format("%s:%s", gp_text(summing->analysis, range->region->domain),
                               gp_text(summing->analysis, range->name)),
                     range->pushed);
}

static void take_range(void *context, const struct gp_seen_range *range)
{
    add(context, range_row(context, range), range->end - range->start);
}

static void take_projection(void *context, const struct gp_instance *instance)
{
    struct gp_summary_row *row = range_row(context, &instance->range);
    uint64_t start = UINT64_MAX, end = 0;
    GP_EACH (shadow, instance->shadows) {
        start = GP_MIN(start, shadow->start);
        end = GP_MAX(end, shadow->end);
    }
    add(context, row, end - start);
    row->range_ns += instance->range.end - instance->range.start;
    row->launches += instance->launches;
    row->depths += instance->range.region->depth;
    row->children += instance->children;
}

static int by_total(const void *a, const void *b)
{
    const struct gp_summary_row *x = *(struct gp_summary_row *const *)a,
                                *y = *(struct gp_summary_row *const *)b;
    return x->values.total != y->values.total   ? GP_ORDER(y->values.total, x->values.total)
           : x->values.count != y->values.count ? GP_ORDER(x->values.count, y->values.count)
                                                : strcmp(x->name, y->name);
}

static void project_open(void *projector, const struct gp_seen_range *range)
{
    gp_projector_open(projector, range);
}

static void project_close(void *projector, const struct gp_seen_range *range)
{
    gp_projector_close(projector, range);
}

static void project_operation(void *projector, const struct gp_seen_operation *seen)
{
    gp_projector_operation(projector, seen);
}

static void project_the_rest(void *projector, const struct gp_process *process)
{
    (void)process;
    gp_projector_flush(projector);
}

static struct gp_observer observer_for(struct summing *summing)
{
    switch (summing->what) {
    case GP_CALL_TIMES:
        return (struct gp_observer){summing, .call = take_call};
    case GP_BLOCKED_TIMES:
        return (struct gp_observer){summing, .blocked = take_blocked};
    case GP_RANGE_TIMES:
        return (struct gp_observer){summing, .range_closed = take_range};
    case GP_PROJECTED_TIMES:
        summing->projector = (struct gp_projector){summing, take_projection};
        return (struct gp_observer){&summing->projector, .process_ended = project_the_rest,
                                    .operation = project_operation, .range_opened = project_open,
                                    .range_closed = project_close};
    default:
        return (struct gp_observer){summing, .operation = take_operation};
    }
}

bool gp_summarise(struct gp_summary *summary, const struct gp_analysis *analysis,
                  enum gp_summarised what)
{
    *summary = (struct gp_summary){0};
    struct summing summing = {analysis, summary, what};
    struct gp_observer observer = observer_for(&summing);
    bool ok = gp_analysis_replay(analysis, &observer);
    HASH_CLEAR(hh, summing.by_name[false]);
    HASH_CLEAR(hh, summing.by_name[true]);
    free(summing.by_number.items);
    GP_SORT(summary->rows, by_total);
    return ok;
}

void gp_summary_free(struct gp_summary *summary)
{
    GP_EACH (row, summary->rows) {
        gp_distribution_free(&(*row)->values);
        free((*row)->name);
        free(*row);
    }
    free(summary->rows.items);
}
