#include "sources/attribution/inspections.h"

#include "sources/attribution/model_modules.h"
#include "sources/attribution/operators.h"
#include "sources/attribution/pytorch.h"
#include "sources/attribution/schedule.h"
#include "store/clock.h"
#include "store/lock.h"
#include "store/pause.h"
#include "store/writer.h"

/* The budget begins full, and earns one part in so many of the time that passes. So inspections
 * can cost 1.1 s of the first minute, and 0.4 s of each later one. */
#define SAVINGS ((int64_t)(700 * GP_MS))
enum { EARNING = 150 };

/* An inspection waits until the budget holds this much for each launch of a step, or is nearly
 * full. */
#define LIKELY_COST (30 * GP_US)
#define NEARLY_FULL (SAVINGS * 3 / 4)
#define LEAST_BALANCE ((int64_t)(20 * GP_MS))

/* It ends early if nothing is launched for this long, or after that long in all. */
#define SILENCE (2 * GP_SECOND)
#define LONGEST (30 * GP_SECOND)

#define LOCK_PATIENCE (100 * GP_MS)

static atomic_bool allowed, is_open;
static _Atomic int64_t spent;

/* Guards the rest. A launch that finds it taken goes uncounted, and never waits. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gp_schedule schedule;
static uint64_t opened_at, launched_at;
static int captures;

bool gp_inspecting(void)
{
    return atomic_load_explicit(&is_open, memory_order_relaxed);
}

static int64_t balance(void)
{
    return SAVINGS - atomic_load_explicit(&spent, memory_order_relaxed);
}

bool gp_inspections_can_spend(void)
{
    return balance() > 0;
}

void gp_inspections_spend(uint64_t ns)
{
    atomic_fetch_add_explicit(&spent, (int64_t)ns, memory_order_relaxed);
}

static void begin(void)
{
    if (is_open)
        return;
    gp_operators_switch(true);
    opened_at = launched_at = gp_now();
    is_open = true;
}

static void end(void)
{
    if (!is_open)
        return;
    uint64_t now = gp_now();
    is_open = false;
    gp_operators_switch(false);
    if (schedule.open)
        gp_schedule_end(&schedule, now);
    gp_post(GP_KIND_inspection, &(struct gp_inspection){opened_at, now});
}

void gp_inspections_allow(bool on)
{
    allowed = on;
    if (!on && gp_mutex_within(&lock, LOCK_PATIENCE)) {
        end();
        pthread_mutex_unlock(&lock);
    }
}

static bool can_afford_steps(void)
{
    int64_t likely = LEAST_BALANCE + (int64_t)(schedule.plan.step * LIKELY_COST);
    return balance() >= (likely < NEARLY_FULL ? likely : NEARLY_FULL);
}

/* An operator that is running as an inspection begins is not seen. In a backward function, that
 * would make the operators inside it look like forward ones. So none begins there. */
void gp_inspections_launch(uint64_t kernel, bool is_replay)
{
    static _Thread_local uint64_t kernel_before;
    if (!allowed || pthread_mutex_trylock(&lock))
        return;
    uint64_t now = launched_at = gp_now();
    if (!captures || !is_open) {
        struct gp_scheduled_launch launch = {kernel, kernel_before, now, is_replay};
        launch.is_backward = gp_pytorch_runs_backward();
        struct gp_model_sighting sighting = gp_model_modules_take_sighting();
        launch.in_model = sighting.is_inside;
        launch.left_model = sighting.was_outside;
        launch.has_operators = gp_pytorch_has_operators();
        launch.after_optimizer = is_open && gp_operators_take_optimizer_step();
        bool wanted = gp_schedule_launch(&schedule, launch);
        if (schedule.open && !wanted) {
            end();
        } else if (wanted && !schedule.open && allowed && can_afford_steps() &&
                   !launch.is_backward) {
            gp_schedule_begin(&schedule);
            begin();
        }
    }
    pthread_mutex_unlock(&lock);
    kernel_before = kernel;
}

void gp_inspections_capture(bool begins)
{
    if (!allowed || !gp_mutex_within(&lock, LOCK_PATIENCE))
        return;
    /* A capture may have begun before CUPTI was attached. */
    captures = begins ? captures + 1 : captures > 0 ? captures - 1 : 0;
    if (begins && allowed && !gp_paused() && balance() >= LEAST_BALANCE)
        begin();
    else if (!captures && !schedule.open)
        end();
    pthread_mutex_unlock(&lock);
}

static void earn(uint64_t now)
{
    static uint64_t earned_until;
    int64_t earned = earned_until ? (int64_t)((now - earned_until) / EARNING) : 0;
    earned_until = now;
    spent += (int64_t)gp_operators_take_cost();
    int64_t owed = spent;
    spent -= earned < owed ? earned : owed;
}

void gp_inspections_watch(void)
{
    earn(gp_now());
    if (!is_open || pthread_mutex_trylock(&lock))
        return;
    uint64_t now = gp_now();
    bool overdue = now - launched_at > SILENCE || now - opened_at > LONGEST;
    if (overdue || gp_paused() || !gp_inspections_can_spend()) {
        captures = 0;
        end();
    }
    pthread_mutex_unlock(&lock);
}

void gp_inspections_forget(void)
{
    allowed = is_open = false;
    gp_operators_forget();
}
