#include "sources/cupti/tracer.h"

#include "sources/cost.h"
#include "sources/cupti/api.h"
#include "sources/cupti/attachment.h"
#include "sources/cupti/selection.h"
#include "sources/cupti/subscriber.h"
#include "sources/cupti/watchdog.h"
#include "sources/driver.h"
#include "sources/driver_lock.h"
#include "store/clock.h"
#include "store/worker.h"
#include "store/writer.h"

#define FLUSH_PERIOD (200 * GP_MS)
#define PROMPT_FLUSH_PERIOD (10 * GP_MS)
#define LOCK_PATIENCE (1500 * GP_MS)

/* The samplers start in about 0.2 s, and hold locks that allocations need. So the call that makes a
 * context waits for them, and no later call has to. */
#define START_DEADLINE GP_SECOND
#define WORTH_MARKING (20 * GP_MS)

static struct gp_worker worker;
static void (*start_samplers)(uint64_t deadline);
static atomic_bool force_is_wanted;
static struct gp_errand flush, start;

static void found_device(void)
{
    uint64_t since = gp_now();
    gp_worker_await(&worker, &start, since + START_DEADLINE);
    if (gp_now() - since >= WORTH_MARKING)
        gp_cost_held(since);
}

static void greet_devices(void)
{
    uint64_t ticket = start.asked;
    if (gp_attachment_is_late())
        gp_driver_find_contexts();
    if (gp_driver_record_devices() || ticket != start.done) {
        if (gp_attachment_acquire(LOCK_PATIENCE)) {
            gp_selection_migration();
            gp_attachment_release();
        }
        start_samplers(gp_now() + (ticket != start.done ? START_DEADLINE : 0));
    }
    start.done = ticket;
}

static void flush_finished(bool wholly)
{
    gp_driver_lock_want();
    /* One flush may only close the buffer that is being filled, and the next deliver it. */
    for (int i = 0; i < (wholly ? 2 : 1); i++)
        gp_attachment_flushed(gp_subscriber_flush(0));
    gp_watchdog_look(atomic_exchange(&force_is_wanted, false));
    gp_driver_lock_done();
}

static void run(void)
{
    for (bool prompt = false;
         gp_worker_sleep(&worker, prompt ? PROMPT_FLUSH_PERIOD : FLUSH_PERIOD);) {
        if (!gp_writer_running()) {
            gp_attachment_freeze();
            gp_attachment_end(true);
            return;
        }
        uint64_t ticket = flush.asked;
        greet_devices();
        gp_attachment_check();
        bool attached = gp_attachment_acquire(LOCK_PATIENCE);
        if (attached) {
            flush_finished(ticket != flush.done);
            gp_attachment_release();
        }
        prompt = attached && gp_writer_is_prompt();
        flush.done = ticket;
    }
    gp_driver_record_devices();
    gp_attachment_check();
    if (gp_attachment_acquire(LOCK_PATIENCE)) {
        gp_driver_lock_want();
        gp_subscriber_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        gp_driver_lock_done();
        gp_attachment_release();
    }
    gp_attachment_end(false);
}

void gp_tracer_start(void (*samplers)(uint64_t deadline), void (*attached)(void))
{
    start_samplers = samplers;
    gp_driver_load();
    if (gp_attachment_start(
            (struct gp_attachment_hooks){attached, found_device, gp_tracer_flush}) &&
        gp_worker_start(&worker, "gpuprobe-trace", run)) {
        gp_post_notice("tracing", true, "the GPU is not traced: no thread could be started.");
        gp_attachment_end(true);
    }
}

bool gp_tracer_flush(bool force, uint64_t deadline)
{
    if (force)
        force_is_wanted = true;
    return !worker.started || worker.ended || gp_worker_await(&worker, &flush, deadline);
}

void gp_tracer_stop(uint64_t deadline)
{
    if (!gp_worker_stop(&worker, deadline))
        gp_post_notice("flush", true,
                       "CUPTI did not deliver its last records in time; they are lost.");
}

void gp_tracer_forget(void)
{
    worker.started = false;
    gp_attachment_forget();
}

uint64_t gp_tracer_stream_key(void *stream)
{
    if (!gp_attachment_acquire(LOCK_PATIENCE))
        return 0;
    CUcontext context = gp_driver_context_of(stream);
    uint32_t context_id, stream_id;
    bool known = context && !gp_cupti.cuptiGetContextId(context, &context_id) &&
                 !gp_cupti.cuptiGetStreamIdEx(context, stream, 0, &stream_id);
    gp_attachment_release();
    return known ? (uint64_t)context_id << 32 | stream_id : 0;
}
