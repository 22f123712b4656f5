#include "sources/attribution/schedule.h"

#include "store/clock.h"

/* Of the last 16 launches, so many new pairs are new work, and so many more begin an opening
 * inspection. A kernel that a library chose for a new size makes only two or three. */
enum { NEW_WORK = 6, ALL_NEW = 12, MOST_OPENINGS = 6, MOST_TRAINING_OPENINGS = 3 };

/* Warm-up is over when no new work has come for this long. Once something has been inspected, new
 * work is a new phase, which may be short. */
#define FIRST_QUIET (200 * GP_MS)
#define LATER_QUIET (20 * GP_MS)

/* Where new work never stops coming, an inspection waits no longer than this. */
#define PATIENCE (2 * GP_SECOND)

/* The first step of training tunes kernels and makes the optimizer's state, so an opening
 * inspection takes the second too. Other work gets a few steps and a few calls of its model. Layers
 * look like steps, so only the limit on launches ends it within such a call. */
enum { OPTIMIZER_STEPS = 2, OPENING_STEPS = 4, OPENING_CALLS = 3, FEWEST_LAUNCHES = 32 };
enum { MOST_BACKWARD_PASSES = 8, MOST_LAUNCHES = 1 << 14 };
#define MODEL_MAY_RETURN (500 * GP_MS)

/* What comes back after more than this time, and after more than this part of the run, is an epoch
 * or a log and not a step. */
#define PLAINLY_A_STEP (600 * GP_MS)
enum { PART_OF_RUN = 6 };

/* A return is regular if its distance is within this part of the one before. A kernel that depends
 * on the batch's size comes at random, so an irregular return takes several others to make good. */
enum { TOLERANCE = 4, DOUBT = 3 };

/* Two steps' launches hold one whole step, wherever they begin. So do one step's, if two backward
 * passes end in them. */
enum { MARGIN = 8 };

/* A graph that comes back regularly marks the steps, however few launches they have. */
enum { MOST_REPLAYS = 3 };

/* The rest before an inspection is so many times as long as a step. The factor doubles with each
 * inspection of a round, and is smaller if most launches need inspecting. */
enum { FIRST_FACTOR = 32, LARGEST_FACTOR = 1024, URGENCY = 16 };
#define SHORTEST_STEP (20 * GP_MS)

/* An inspection is no longer wanted when nothing has needed it for two steps and this much more. */
enum { LAPSE = 256 };

/* Everything is inspected again this often: shapes change, and the ring overwrites its oldest part.
 */
#define ROUND (60 * GP_SECOND)

enum { WAYS = 4 };

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return value ^ value >> 29;
}

/* A new pair takes the place of the one that has not come for longest, and has a place of 0. */
static struct gp_launch_pair *pair_of(struct gp_schedule *schedule, uint64_t key)
{
    uint32_t tag = (uint32_t)(key >> 32) | 1;
    struct gp_launch_pair *set = &schedule->pairs[key % (GP_SCHEDULE_PAIRS / WAYS) * WAYS];
    struct gp_launch_pair *oldest = set;
    for (struct gp_launch_pair *pair = set; pair < set + WAYS; pair++) {
        if (pair->tag == tag)
            return pair;
        oldest = pair->place < oldest->place ? pair : oldest;
    }
    *oldest = (struct gp_launch_pair){.tag = tag};
    return oldest;
}

static void note_novelty(struct gp_schedule *schedule, bool is_new, uint64_t now)
{
    schedule->novelties = (uint16_t)(schedule->novelties << 1 | is_new);
    if (is_new && (__builtin_popcount(schedule->novelties) >= NEW_WORK || schedule->place == 1)) {
        schedule->new_work_place = schedule->place;
        schedule->new_work_time = now;
        schedule->plan.step = schedule->plan.is_opening ? 0 : schedule->plan.step;
    }
}

/* Returns the distance at which the pair comes back regularly, or 0. */
static uint64_t meet(struct gp_schedule *schedule, struct gp_launch_pair *pair, uint64_t now)
{
    bool timely =
        now - pair->time <= larger(PLAINLY_A_STEP, (now - schedule->first_time) / PART_OF_RUN);
    uint64_t distance = pair->place ? smaller(schedule->place - pair->place, UINT32_MAX) : 0;
    uint64_t least = smaller(distance, pair->distance), most = larger(distance, pair->distance);
    if (least)
        pair->doubt = most - least > most / TOLERANCE ? DOUBT : pair->doubt - (pair->doubt > 0);
    pair->place = schedule->place;
    pair->time = now;
    pair->distance = (uint32_t)distance;
    return timely && least && !pair->doubt ? most : 0;
}

/* An inspection that was shorter than the pair's distance did not hold a whole step. */
static bool was_inspected(const struct gp_schedule *schedule, const struct gp_launch_pair *pair)
{
    return pair->inspection > schedule->count_before_round &&
           schedule->lengths[pair->inspection % GP_SCHEDULE_LENGTHS] >= pair->distance;
}

static void note_step(struct gp_schedule *schedule, uint64_t distance, uint64_t ns)
{
    struct gp_inspection_plan *plan = &schedule->plan;
    /* Steps may differ a little in length, and that must not keep putting the inspection off. */
    if (distance > plan->step + plan->step / 2)
        plan->step_place = schedule->place;
    if (distance && distance >= plan->step) {
        plan->step = distance;
        plan->step_ns = ns;
    }
}

static bool has_opened(const struct gp_schedule *schedule, uint64_t now)
{
    const struct gp_inspection_plan *plan = &schedule->plan;
    if (schedule->place - plan->begin_place >= MOST_LAUNCHES)
        return true;
    if (plan->backward_passes || plan->optimizer_steps || schedule->in_backward)
        return plan->optimizer_steps >= OPTIMIZER_STEPS ||
               plan->backward_passes >= MOST_BACKWARD_PASSES;
    uint64_t repeated = schedule->place - larger(schedule->new_work_place, plan->begin_place);
    uint64_t steps = plan->step ? repeated / plan->step : 0;
    if (schedule->in_model && !schedule->call_ended)
        return false;
    if (plan->model_calls >= OPENING_CALLS)
        return steps >= 2;
    bool goes_on = repeated >= FEWEST_LAUNCHES || now - schedule->new_work_time >= LATER_QUIET;
    return steps >= OPENING_STEPS && goes_on &&
           (!plan->model_calls || now - plan->model_time >= MODEL_MAY_RETURN);
}

static bool is_complete(const struct gp_schedule *schedule)
{
    const struct gp_inspection_plan *plan = &schedule->plan;
    return schedule->place - plan->begin_place >=
           (plan->backward_passes < 2 ? 2 : 1) * plan->step + MARGIN;
}

static bool is_due(struct gp_schedule *schedule, uint64_t now)
{
    struct gp_inspection_plan *plan = &schedule->plan;
    plan->is_urgent = 2 * plan->uninspected > schedule->place - plan->wanted_place;
    uint64_t rest = schedule->rest_factor * larger(plan->step_ns, SHORTEST_STEP) /
                    (plan->is_urgent ? URGENCY : 1);
    /* The longest distance may be yet to come. */
    bool settled = schedule->place - plan->step_place >= plan->step / 2 &&
                   now - plan->wanted_time >= LATER_QUIET;
    bool warm = now - schedule->new_work_time >= (schedule->count ? LATER_QUIET : FIRST_QUIET) ||
                now - plan->wanted_time >= PATIENCE;
    return settled && warm && now >= schedule->end_time + rest &&
           schedule->place - plan->unseen_place <= plan->step;
}

static bool has_missed_training(const struct gp_schedule *schedule)
{
    return schedule->backward_ended && !schedule->has_inspected_training &&
           schedule->training_openings < MOST_TRAINING_OPENINGS;
}

static bool needs_opening(const struct gp_schedule *schedule)
{
    return schedule->count == schedule->count_before_round || has_missed_training(schedule) ||
           (schedule->in_model && !schedule->has_inspected_model) ||
           (schedule->openings < MOST_OPENINGS &&
            __builtin_popcount(schedule->novelties) >= ALL_NEW);
}

/* Returns whether the inspection goes on. */
static bool inspect(struct gp_schedule *schedule, struct gp_launch_pair *pair, uint64_t distance,
                    uint64_t away)
{
    struct gp_inspection_plan *plan = &schedule->plan;
    if (schedule->in_model) {
        schedule->has_inspected_model = true;
        plan->model_time = pair->time;
    }
    if (!was_inspected(schedule, pair))
        pair->inspection = schedule->count;
    if (plan->is_opening || plan->is_urgent)
        note_step(schedule, distance, away);
    return plan->replays < MOST_REPLAYS &&
           !(plan->is_opening ? has_opened(schedule, pair->time) : is_complete(schedule));
}

static void keep_rounds(struct gp_schedule *schedule, uint64_t now)
{
    if (!schedule->place) {
        schedule->first_time = schedule->round_time = now;
    } else if (!schedule->open && now - schedule->round_time > ROUND) {
        schedule->count_before_round = schedule->count;
        schedule->round_time = now;
        schedule->rest_factor = schedule->openings = 0;
    }
}

bool gp_schedule_launch(struct gp_schedule *schedule, struct gp_scheduled_launch launch)
{
    struct gp_inspection_plan *plan = &schedule->plan;
    keep_rounds(schedule, launch.time);
    schedule->place++;
    struct gp_launch_pair *pair = pair_of(schedule, mix(mix(launch.kernel) + launch.kernel_before));
    note_novelty(schedule, !pair->place, launch.time);
    uint64_t away = launch.time - pair->time, distance = meet(schedule, pair, launch.time);
    schedule->backward_ended = schedule->in_backward && !launch.is_backward;
    schedule->call_ended = schedule->in_model && (!launch.in_model || launch.left_model);
    if (schedule->open) {
        plan->backward_passes += schedule->backward_ended;
        plan->model_calls += schedule->call_ended;
        plan->optimizer_steps += launch.after_optimizer;
        plan->graph = !plan->graph && launch.is_replay && distance ? launch.kernel : plan->graph;
        plan->replays += plan->graph == launch.kernel;
    }
    schedule->in_backward = launch.is_backward;
    schedule->in_model = launch.in_model;
    if (schedule->open)
        return inspect(schedule, pair, distance, away);
    plan->is_opening = launch.has_operators && !launch.is_replay && needs_opening(schedule);
    if (plan->is_opening)
        return true;
    /* A graph's nodes are inspected as they are captured. */
    if (distance && !launch.is_replay && !was_inspected(schedule, pair)) {
        if (!plan->unseen++) {
            plan->wanted_place = schedule->place;
            plan->wanted_time = launch.time;
        }
        plan->unseen_place = schedule->place;
    } else if (plan->unseen && schedule->place - plan->unseen_place > 2 * plan->step + LAPSE) {
        *plan = (struct gp_inspection_plan){0};
    }
    if (!plan->unseen)
        return false;
    plan->uninspected += !launch.is_replay && !was_inspected(schedule, pair);
    note_step(schedule, distance, away);
    return !launch.is_replay && is_due(schedule, launch.time);
}

void gp_schedule_begin(struct gp_schedule *schedule)
{
    if (schedule->plan.is_opening) {
        schedule->plan = (struct gp_inspection_plan){
            .backward_passes = has_missed_training(schedule), .is_opening = true};
        schedule->training_openings += has_missed_training(schedule);
        schedule->openings++;
    }
    schedule->open = true;
    schedule->count++;
    schedule->plan.begin_place = schedule->place;
}

void gp_schedule_end(struct gp_schedule *schedule, uint64_t now)
{
    uint64_t factor = schedule->rest_factor * (schedule->plan.is_opening ? 1 : 2);
    schedule->rest_factor = smaller(larger(factor, FIRST_FACTOR), LARGEST_FACTOR);
    schedule->lengths[schedule->count % GP_SCHEDULE_LENGTHS] =
        schedule->place - schedule->plan.begin_place;
    schedule->has_inspected_training |=
        schedule->plan.backward_passes >= 2 || schedule->plan.optimizer_steps >= OPTIMIZER_STEPS;
    schedule->end_time = now;
    schedule->plan = (struct gp_inspection_plan){0};
    schedule->open = false;
}
