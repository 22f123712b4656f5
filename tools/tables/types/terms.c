#include "tables/types/terms.h"

enum { MAX_STATES = 64 };

const char *const gp_basis_names[] = {NULL, "measured", "computed", "declared", "inferred"};
const char *const gp_copy_names[] = {
    "copy", "host to device", "device to host", "device to device", "peer to peer", "host to host",
    "fill"};

#define PARTS(X)                                                       \
    X(GP_PART_COMPUTE, "compute", "kernels")                           \
    X(GP_PART_COMMUNICATION, "communication", "exposed communication") \
    X(GP_PART_COPIES, "copies", "exposed copies")                      \
    X(GP_IDLE_LAUNCH, "launch", "launch overhead")                     \
    X(GP_IDLE_SYNC, "sync", "host in a sync or blocking copy")         \
    X(GP_IDLE_ALLOCATION, "allocation", "allocation and free")         \
    X(GP_IDLE_LOADING, "loading", "module loading and JIT")            \
    X(GP_IDLE_HOST, "host", "host computation")                        \
    X(GP_IDLE_BLOCKED, "blocked", "host blocked in the OS")            \
    X(GP_IDLE_PROFILER, "profiler", "the profiler")                    \
    X(GP_IDLE_QUEUED, "queued", "queued work not starting")            \
    X(GP_IDLE_UNKNOWN, "unknown", "no launch on record")               \
    X(GP_PART_UNOBSERVED, "unobserved", "not observed")

#define NAME(part, name, words) [part] = name,
#define WORDS(part, name, words) [part] = words,
#define COLUMN(part, name, words) {name, offsetof(struct gp_split, parts[part]), GP_COLUMN_COUNT},

const char *const gp_part_names[] = {PARTS(NAME)};
const char *const gp_part_words[] = {PARTS(WORDS)};

const struct gp_column *gp_split_columns(void)
{
    static const struct gp_column columns[] = {PARTS(COLUMN){0}};
    return columns;
}

void gp_state_time_add(gp_state_times *states, uint64_t state, uint64_t ns)
{
    size_t at = 0;
    while (at < states->count && states->items[at].state != state)
        at++;
    if (!ns || at == MAX_STATES)
        return;
    struct gp_state_time *entry = GP_AT(*states, at);
    entry->state = state;
    entry->ns += ns;
}

void gp_list_state_times(const struct gp_job *job, const void *member,
                         const struct gp_item_sink *sink)
{
    GP_EACH (state, *(const gp_state_times *)member)
        sink->put(sink->context, gp_text(job, state->state), gp_whole(state->ns));
}
