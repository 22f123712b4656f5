/* Collectives take time with no computation beside them, waiting for late ranks apart. */
#include "rules/finding.h"

/* Below this a call's time is mostly latency, on any link between GPUs. */
enum { SMALL_MESSAGE = 256 << 10 };

static const char *const advice[GP_COLLECTIVE_KINDS] = {
    [GP_ALL_GATHER] = "If they gather sharded parameters, prefetch the next layer's, keep them "
                      "after the forward pass (reshard_after_forward=False), or shard within each "
                      "host only.",
    [GP_REDUCE_SCATTER] = "If they carry sharded gradients, accumulate those over more batches, "
                          "reduce in 16 bits, or shard within each host only.",
    [GP_ALL_TO_ALL] = "Split the batch in two, so that one half computes while the other is "
                      "exchanged. Keep the experts or embedding tables of a group on fewer hosts, "
                      "or send in 8 or 16 bits.",
    [GP_BROADCAST] = "Broadcast less often. DDP sends its buffers at each step unless "
                     "broadcast_buffers=False.",
};

#define EXCHANGE_ADVICE                                                                        \
    "Post sends and receives early and on a stream of their own (isend, irecv), so that they " \
    "overlap with computation. Place neighbours on one host, or send less between them."

/* The row with the most exposed time, of the operation that has the most. */
static const struct gp_collective_row *largest_of(gp_collective_rows rows)
{
    uint64_t ns[GP_COLLECTIVE_KINDS] = {0};
    GP_EACH (row, rows)
        ns[(*row)->operation] += (*row)->exposed_moving_ns;
    const struct gp_collective_row *best = NULL;
    GP_EACH (each, rows) {
        const struct gp_collective_row *row = *each;
        if (!best || ns[row->operation] > ns[best->operation] ||
            (row->operation == best->operation && row->exposed_moving_ns > best->exposed_moving_ns))
            best = row;
    }
    return best;
}

/* Gradients exist only in training, and are reduced by the library that the framework uses. */
static char *advise_on_all_reduce(const struct gp_analysis *analysis,
                                  const struct gp_collective_row *row, const char *name)
{
    if (analysis->focus == GP_PREFILL_PHASE || analysis->focus == GP_DECODE_PHASE ||
        analysis->focus == GP_EVAL_PHASE || !strcasestr(name, "nccl"))
        return gp_format("If they are for tensor parallelism, use more model replicas with fewer "
                         "GPUs each, or a larger batch. Keep each group on one NVLink domain.");
    return gp_format(
        "%s If they carry gradients, accumulate those over more batches%s. If they are for tensor "
        "parallelism, use a smaller group.",
        row->hidden > 0.5
            ? "Most of their time is overlapped already, so send less."
            : "Overlap them with computation (smaller gradient buckets), or send less.",
        strstr(name, "f16") || strstr(name, "half") ? ""
                                                    : ", or reduce in 16 bits if you do not yet");
}

static char *advise(const struct gp_analysis *analysis, const struct gp_collective_row *row,
                    const char *name)
{
    char *text = row->operation == GP_ALL_REDUCE        ? advise_on_all_reduce(analysis, row, name)
                 : gp_is_point_to_point(row->operation) ? gp_format(EXCHANGE_ADVICE)
                 : advice[row->operation]
                     ? gp_format("%s", advice[row->operation])
                     : gp_format("Overlap them with computation, or send less.");
    if (row->operation == GP_SEND_RECV && !row->has_bytes)
        gp_append(&text, " An all-to-all has the same kernel; for that, overlap one half of the "
                         "batch with the other.");
    if (row->has_bytes && row->bytes < SMALL_MESSAGE &&
        row->count > 4 * GP_MAX(analysis->steps->times.count / analysis->devices.count, 1))
        gp_append(
            &text,
            " Messages this small cost mostly latency, so combine them into fewer, larger ones.");
    return text;
}

static void describe(const struct gp_collective_row *row, char **text)
{
    if (row->operation == GP_OTHER_COLLECTIVE)
        return;
    gp_append(text, " The largest part is %s", gp_collective_kind_names[row->operation]);
    if (row->has_bytes)
        gp_append(text, " of %s%s", GP_SIZE(row->bytes), row->sizes_vary ? " on average" : "");
    if (row->ranks && row->size == row->members)
        gp_append(text, " among ranks %s", row->ranks);
    if (isfinite(row->bus_bandwidth))
        gp_append(text, ", at a bus bandwidth of %s%.3g GB/s",
                  row->matched_ns < row->kernel_ns / 10 * 9 ? "at least " : "",
                  row->bus_bandwidth / 1e9);
    gp_append(text, ".");
}

void gp_rule_exposed_communication(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_communication *all = &analysis->communication->steady;
    const struct gp_collective_row *row = largest_of(analysis->communication->collectives);
    uint64_t exposed = analysis->steady->split.parts[GP_PART_COMMUNICATION],
             moving = exposed - GP_MIN(exposed, all->exposed_waiting_ns);
    struct gp_finding *finding =
        row && row->kernel ? gp_rule_propose(analysis, findings, "exposed-communication",
                                             "Communication does not overlap with computation",
                                             GP_PART_COMMUNICATION, moving)
                           : NULL;
    if (!finding)
        return;
    const struct gp_kernel_row *kernel = gp_kernel_row_of(analysis, row->kernel->id);
    finding->subject = kernel->short_name;
    finding->site = gp_rule_users_line(kernel->site);
    finding->example = kernel->example;
    finding->evidence = gp_format("For %s of the time, collectives run while no other kernel does.",
                                  GP_SHARE(gp_rule_share(analysis, exposed)));
    if (gp_rule_share(analysis, exposed - moving) >= 0.01)
        gp_append(&finding->evidence, " Without the waiting for late ranks it would be %s.",
                  GP_SHARE(gp_rule_share(analysis, moving)));
    describe(row, &finding->evidence);
    if (all->matched_ns < all->kernel_ns / 2 || analysis->job->missing_count)
        gp_append(
            &finding->evidence,
            " Some of that may be waiting for ranks that have no record of those collectives.");
    finding->advice = advise(analysis, row, kernel->name);
}
