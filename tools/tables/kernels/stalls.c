#include "tables/kernels/stalls.h"

const char *const gp_waste_names[] = {NULL,     "uncoalesced", "strided", "bank-conflicts",
                                      "spills", "idle-threads"};

#define FEWER_ATOMICS \
    "Reduce within each warp or block first, and then use one atomic for the result."
#define FEWER_SPILLS                                                                       \
    "Index small arrays only by constants, so that they stay in registers, or allow more " \
    "registers per thread."

/* The first that fits is taken. GP_UNKNOWN_ACCESS fits any. */
static const struct {
    const char *reason;
    enum gp_access access;
    struct gp_stall_words words;
} reasons[] = {
    {"long_scoreboard", GP_ATOMIC_ACCESS, {"waiting for atomics in global memory", FEWER_ATOMICS}},
    {"long_scoreboard", GP_LOCAL_ACCESS, {"waiting for local memory", FEWER_SPILLS}},
    {"long_scoreboard",
     GP_UNKNOWN_ACCESS,
     {"waiting for global memory",
      "Coalesce the accesses, start independent loads before their results are needed, and keep "
      "reused data in shared memory or registers."}},
    {"lg_throttle", GP_ATOMIC_ACCESS, {"queueing for atomics in global memory", FEWER_ATOMICS}},
    {"lg_throttle", GP_LOCAL_ACCESS, {"queueing for local memory", FEWER_SPILLS}},
    {"lg_throttle",
     GP_UNKNOWN_ACCESS,
     {"queueing for global memory", "Make fewer, wider and coalesced accesses."}},
    {"short_scoreboard",
     GP_NO_ACCESS,
     {"waiting for a shuffle, a special function or a constant",
      "Use fewer of them, or put independent work between each and the use of its result."}},
    {"short_scoreboard",
     GP_UNKNOWN_ACCESS,
     {"waiting for shared memory",
      "Avoid bank conflicts by padding the rows, and keep reused values in registers."}},
    {"mio_throttle",
     GP_UNKNOWN_ACCESS,
     {"queueing for shared memory or special functions",
      "Avoid bank conflicts, and make fewer, wider accesses to shared memory."}},
    {"barrier",
     GP_UNKNOWN_ACCESS,
     {"waiting at a barrier",
      "Give a block's warps equal work before the barrier, or use smaller blocks."}},
    {"math_pipe_throttle",
     GP_UNKNOWN_ACCESS,
     {"waiting for a busy pipe",
      "Do less of that arithmetic, or use lower precision or the tensor cores."}},
    {"wait",
     GP_UNKNOWN_ACCESS,
     {"waiting for the result of an earlier instruction",
      "Interleave independent calculations, as unrolling does, or run more warps."}},
    {"gmma", GP_UNKNOWN_ACCESS, {"waiting for the tensor cores"}},
    {"warpgroup_arrive", GP_UNKNOWN_ACCESS, {"waiting for the tensor cores"}},
    {"selected", GP_UNKNOWN_ACCESS, {"issuing an instruction"}},
    {"not_selected",
     GP_UNKNOWN_ACCESS,
     {"ready, and waiting for their turn to issue",
      "There are enough warps, so only fewer instructions help."}},
    {"branch_resolving",
     GP_UNKNOWN_ACCESS,
     {"waiting for a branch",
      "Unroll short loops, and make a warp's threads take the same branches."}},
    {"no_instructions",
     GP_UNKNOWN_ACCESS,
     {"waiting for instructions to be fetched",
      "Unroll and inline less, or give each block more work."}},
    {"imc_miss",
     GP_UNKNOWN_ACCESS,
     {"waiting for constants", "Give each block more work, or read fewer constants."}},
    {"membar",
     GP_UNKNOWN_ACCESS,
     {"waiting at a memory fence", "Use fewer fences, or ones of a narrower scope."}},
    {"drain",
     GP_UNKNOWN_ACCESS,
     {"waiting for their last stores to finish",
      "Coalesce the stores, or give each thread more work."}},
    {"tex_throttle",
     GP_UNKNOWN_ACCESS,
     {"queueing for the texture unit",
      "Make fewer, wider fetches. On some GPUs, FP64 arithmetic queues here too."}},
    {"sleeping", GP_UNKNOWN_ACCESS, {"asleep, for example while waiting for another warp"}},
    {"dispatch_stall", GP_UNKNOWN_ACCESS, {"held back by the dispatcher"}},
};

struct gp_stall_words gp_stall_words_for(const char *reason, enum gp_access access)
{
    for (size_t i = 0; i < GP_COUNT(reasons); i++)
        if (!strcmp(reasons[i].reason, reason) &&
            (!reasons[i].access || reasons[i].access == access))
            return reasons[i].words;
    return (struct gp_stall_words){"waiting for something else"};
}
