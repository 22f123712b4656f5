/* Lays a job's events out on the lanes of a timeline, for the formats that viewers open. Everything
 * runs on the caller's thread, and what a canvas is given lasts for the call unless it says so. */
#ifndef GP_SCENE_H
#define GP_SCENE_H

#include "output/report.h"
#include "output/value.h"

enum gp_lane_kind {
    GP_THREAD_LANE, /* a thread's pushed ranges, which nest. It comes before the thread's others */
    GP_CALL_LANE,
    GP_BESIDE_THREAD,
    GP_STREAM_LANE,
    GP_BESIDE_DEVICE,
    GP_COUNTER_LANE, /* of a device */
    GP_JOB_LANE,
};

/* No two slices on one lane overlap in part, since viewers drop those. It lasts until the next
 * process begins. */
struct gp_lane {
    uint64_t id; /* from 1 in each scene */
    enum gp_lane_kind kind;
    uint64_t owner, stream; /* the thread or the device */
    uint64_t thread_lane;   /* the id of the owner's, if that is a thread */
    bool spare;             /* it takes what overlaps on the first lane of its name */
    const char *name;
    uint64_t until;
};

struct gp_argument {
    const char *name;
    struct gp_value value;
};

struct gp_slice {
    const struct gp_lane *lane;
    const char *category, *name; /* the category is torch.profiler's */
    uint64_t start, end;         /* since the trace began */
    const struct gp_argument *arguments;
    size_t argument_count;

    /* Of calls and operations. An arrow is numbered from 1, and goes from a call to the first
     * operation that it launched, if there is one. */
    struct gp_value correlation;
    uint64_t arrow;
    const struct gp_lane *launch_lane;
    uint64_t launch_start;
    const struct gp_seen_operation *operation;
};

/* Any of the functions may be NULL. A slice is begun and later ended, in the order of time on each
 * lane; `end` is not known as a range begins. */
struct gp_canvas {
    void *context;
    bool torch_names; /* in full, and for calls without a version */
    void (*process)(void *context, const struct gp_process *process, const char *name);
    void (*lane)(void *context, const struct gp_lane *lane);
    void (*begin)(void *context, const struct gp_slice *slice);
    void (*end)(void *context, const struct gp_slice *slice);
    void (*mark)(void *context, const struct gp_slice *slice);
    void (*level)(void *context, const struct gp_lane *lane, uint64_t time, double value);
};

/* Draws the report's processes. Says why if it returns false. */
bool gp_scene_draw(const struct gp_report *report, const struct gp_canvas *canvas);

/* Says so, with a window that would fit, if there are more events than the report allows. */
bool gp_scene_fits(const struct gp_report *report, const char *viewer);

#endif
