#include "control.h"

#include "mailbox.h"
#include "settings.h"
#include "sources/capture.h"
#include "store/clock.h"
#include "store/pause.h"
#include "store/worker.h"
#include "store/writer.h"

#include <errno.h>

#define POLL (50 * GP_MS)
#define NEVER UINT64_MAX

static struct gp_worker worker;

/* When capture next starts, when its window ends, and when it ends for good. */
static struct {
    uint64_t start, close, finish;
    bool overridden; /* by `ctl start` */
} plan;

static bool is_cycling(void)
{
    return gp_settings.capture == GP_CAPTURE_ALWAYS_ON;
}

/* Every rank finds the same windows from the wall clock, so that they see the same collectives and
 * are slowed together. Each lies at another point of its period, or it might always meet one phase
 * of the job. */
static uint64_t window_after(uint64_t time)
{
    uint64_t period = gp_settings.period, slack = period - gp_settings.window;
    for (uint64_t number = time / period;; number++) {
        uint64_t start = number * period + gp_hash(&number, sizeof number) % (slack + 1);
        if (start >= time)
            return start;
    }
}

static void open_window(void)
{
    plan.start = NEVER;
    gp_capture_set(true);
    plan.close = is_cycling() ? gp_now() + gp_settings.window : NEVER;
}

static void keep_to_plan(uint64_t now)
{
    if (now >= plan.finish) {
        gp_capture_set(false);
        plan.start = plan.close = plan.finish = NEVER;
    } else if (now >= plan.close) {
        gp_capture_set(false);
        plan.close = NEVER;
        plan.start = window_after(now);
    } else if (now >= plan.start) {
        open_window();
    }
    /* A duration runs from whatever started the capture. */
    if (gp_settings.duration && plan.finish == NEVER && !gp_paused())
        plan.finish = gp_now() + gp_settings.duration;
    else if (gp_paused() && plan.start == NEVER)
        plan.finish = NEVER;
}

/* `start` captures without a break, and the `stop` that follows goes back to any windows. */
static int obey(enum gp_command command, uint64_t *frames)
{
    switch (command) {
    case GP_ASK_STATUS:
        return 0;
    case GP_ASK_START:
    case GP_ASK_STOP:
        plan.close = NEVER;
        plan.start = command == GP_ASK_STOP && is_cycling() && plan.overridden
                         ? window_after(gp_now())
                         : NEVER;
        plan.overridden = command == GP_ASK_START;
        return gp_capture_set(command == GP_ASK_START);
    case GP_ASK_FLUSH:
    case GP_ASK_FORCE:
        return gp_capture_flush(command == GP_ASK_FORCE, frames);
    default:
        return -EINVAL;
    }
}

static uint64_t until_due(void)
{
    uint64_t now = gp_now(), due = now + POLL;
    due = plan.start < due ? plan.start : due;
    due = plan.close < due ? plan.close : due;
    due = plan.finish < due ? plan.finish : due;
    return due > now ? due - now : 0;
}

static void run(void)
{
    do {
        keep_to_plan(gp_now());
        gp_mailbox_serve(obey);
    } while (gp_worker_sleep(&worker, until_due()) && gp_writer_running());
}

void gp_control_start(void)
{
    plan.start = gp_settings.delay || is_cycling() ? gp_now() + gp_settings.delay : NEVER;
    plan.close = plan.finish = NEVER;
    plan.overridden = false;
    gp_mailbox_open();
    if (gp_worker_start(&worker, "gpuprobe-ctl", run))
        gp_post_notice(
            "control", true,
            "no thread could be started to time the capture or to answer `gpuprobe ctl`.");
}

void gp_control_stop(uint64_t deadline)
{
    gp_worker_stop(&worker, deadline);
}

void gp_control_forget(void)
{
    worker.started = false;
    gp_mailbox_forget();
}
