#include "prescan/communication/batches.h"

#include "base/containers/search.h"

struct batch {
    struct gp_collective_call *items;
    size_t count;
};

static int by_batch(const void *a, const void *b)
{
    const struct gp_collective_call *x = a, *y = b;
    return x->batch != y->batch ? GP_ORDER(x->batch, y->batch) : gp_calls_by_channel(a, b);
}

static struct batch calls_of(const struct gp_collectives *own, uint32_t batch)
{
    size_t low = GP_COUNT_LEADING(call, own->calls, call->batch < batch), high = low;
    while (high < own->calls.count && own->calls.items[high].batch == batch)
        high++;
    return (struct batch){high > low ? own->calls.items + low : NULL, high - low};
}

static void describe_exchange(struct gp_collective_kernel *kernel, struct batch batch)
{
    uint64_t bytes[2] = {0}, peers[2] = {0};
    GP_EACH (call, batch) {
        bool receives = call->kind == GP_RECV;
        bytes[receives] += call->bytes;
        peers[receives] +=
            call == batch.items || call->kind != call[-1].kind || call->peer != call[-1].peer;
    }
    kernel->kind = !peers[1] ? GP_SEND : !peers[0] ? GP_RECV : GP_SEND_RECV;
    kernel->bytes = bytes[!peers[0]];
    kernel->peer = batch.items->peer;
    kernel->peers = (uint16_t)GP_MIN(GP_MAX(peers[0], peers[1]), UINT16_MAX);
}

static void describe_collective(struct gp_collective_kernel *kernel, struct batch batch)
{
    kernel->kind = batch.items->kind;
    GP_EACH (call, batch) {
        kernel->kind = call->kind == kernel->kind ? kernel->kind : GP_OTHER_COLLECTIVE;
        kernel->bytes += call->bytes;
    }
    kernel->sequence = kernel->is_replayed ? 0 : batch.items->sequence;
    kernel->bytes_are_whole = batch.items->bytes_are_whole;
    kernel->has_bytes = kernel->bytes || !kernel->bytes_are_whole;
}

/* Which kernel of a batch is for which of several communicators is not on record. */
static void describe(struct gp_collective_kernel *kernel, struct batch batch)
{
    const struct gp_collective_call *first = batch.items, *last = first + batch.count - 1;
    if (first->communicator != last->communicator)
        return;
    kernel->communicator = first->communicator;
    kernel->has_bytes = true;
    if (gp_is_point_to_point(first->kind))
        describe_exchange(kernel, batch);
    else
        describe_collective(kernel, batch);
}

static void tie(struct gp_collectives *own, struct gp_collective_kernel *kernel)
{
    struct batch batch = calls_of(own, kernel->batch);
    if (!batch.items)
        return;
    const struct gp_collective_kernel *earlier =
        batch.items->kernel ? &own->kernels.items[batch.items->kernel - 1] : NULL;
    kernel->continues = earlier && earlier->gpu == kernel->gpu;
    if (kernel->continues)
        kernel->piece = GP_MIN(earlier->piece + 1, UINT8_MAX);
    describe(kernel, batch);
    if (!kernel->is_replayed)
        GP_EACH (call, batch)
            call->kernel = (uint32_t)(kernel - own->kernels.items) + 1;
}

/* One thread that drives several GPUs makes a call for each in one batch. */
static void share_among_gpus(struct gp_collectives *own)
{
    const struct gp_collective_kernel *first = own->kernels.items;
    if (!own->kernels.count || first->gpu == first[own->kernels.count - 1].gpu)
        return;
    uint16_t *gpus = gp_allocate(own->calls.count + 1, sizeof *gpus);
    for (int pass = 0; pass < 2; pass++) {
        GP_EACH (kernel, own->kernels) {
            struct batch batch = calls_of(own, kernel->batch);
            if (!batch.count || kernel->is_replayed || (kernel->continues && !pass))
                continue;
            if (pass)
                kernel->bytes /= GP_MAX(gpus[batch.items - own->calls.items], 1);
            else
                gpus[batch.items - own->calls.items]++;
        }
    }
    free(gpus);
}

void gp_batches_tie(struct gp_collectives *own)
{
    gp_collective_kernels_sort(own);
    GP_SORT(own->calls, by_batch);
    GP_EACH (kernel, own->kernels)
        tie(own, kernel);
    share_among_gpus(own);
    GP_SORT(own->calls, gp_calls_by_channel);
}
