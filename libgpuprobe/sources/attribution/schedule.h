/* Chooses when to inspect, from the order of the launches alone. One thread at a time; zeroed is
 * a schedule that has seen nothing.
 *
 * A launch is known by its kernel and by the kernel before it. Some such pair comes only once in a
 * step, so the longest distance at which a pair comes back regularly is a step's length.
 *
 * An opening inspection begins as soon as a program starts on new work. That is its warm-up, whose
 * time does not count anyway. torch.compile's tuning looks like such work, so another begins after
 * a backward pass if none has held a step of training. Each later round begins with one too. Any
 * other is due when a pair that has not been inspected comes back regularly. */
#ifndef GP_SCHEDULE_H
#define GP_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_SCHEDULE_PAIRS = 1 << 14, GP_SCHEDULE_LENGTHS = 64 };

/* Places, distances and lengths are counted in launches. Inspections are numbered from 1. */
struct gp_schedule {
    struct gp_launch_pair {
        uint64_t place, time; /* of its latest launch */
        uint32_t tag, distance, inspection;
        uint32_t doubt; /* how many more regular returns it needs to count as regular */
    } pairs[GP_SCHEDULE_PAIRS];
    uint64_t lengths[GP_SCHEDULE_LENGTHS]; /* of the latest inspections */
    uint64_t place, first_time, round_time;
    uint32_t count, count_before_round, openings, training_openings;

    /* A bit for each of the latest launches, set if its pair was new. New work is many of those. */
    uint16_t novelties;
    uint64_t new_work_place, new_work_time;

    /* The inspection that is wanted or open. Zeroed if there is none. */
    struct gp_inspection_plan {
        uint64_t step, step_ns, step_place;
        uint64_t wanted_place, wanted_time;
        uint64_t unseen, unseen_place; /* launches of pairs that need it, and the latest */
        uint64_t uninspected;          /* launches since it was wanted, regular or not */
        uint64_t begin_place, model_time;
        uint64_t graph; /* the first that came back regularly in it */
        uint32_t replays, model_calls, backward_passes, optimizer_steps;
        bool is_opening, is_urgent;
    } plan;
    uint64_t end_time, rest_factor;
    bool open, in_model, in_backward, has_inspected_model, has_inspected_training;
    bool call_ended, backward_ended; /* just before the latest launch */
};

struct gp_scheduled_launch {
    uint64_t kernel, kernel_before, time;
    bool is_replay, is_backward;
    bool in_model;        /* it is known to come from one of PyTorch's modules */
    bool left_model;      /* the thread has been seen outside them since the launch before */
    bool has_operators;   /* only those are worth an opening inspection */
    bool after_optimizer; /* an optimizer's step has ended since the launch before */
};

/* Notes a launch. Returns whether an inspection should be open after it. */
bool gp_schedule_launch(struct gp_schedule *schedule, struct gp_scheduled_launch launch);

/* The caller may put off a beginning, and may end at any time. */
void gp_schedule_begin(struct gp_schedule *schedule);
void gp_schedule_end(struct gp_schedule *schedule, uint64_t now);

#endif
