/* The working state of a scene, shared by its files. */
#ifndef GP_STAGE_H
#define GP_STAGE_H

#include "analysis/observer.h"
#include "output/scene.h"

struct gp_stage {
    const struct gp_report *report;
    const struct gp_analysis *analysis;
    const struct gp_canvas *canvas;
    const struct gp_process *process;
    struct gp_lane_set *sets;
    uint64_t lanes;
    GP_LIST(struct gp_device_levels *) levels; /* by device */
};

/* stage.c. Times are the analysis's until a slice is drawn. */

/* Lanes of one name. The first four fields are the key, and `detail` is a stream's id or whatever
 * else tells sets apart. */
struct gp_lane_set {
    uint64_t kind, owner, detail;
    const char *topic;
    char *name;
    uint64_t thread_lane;
    GP_LIST(struct gp_lane *) lanes;
    size_t turn;
    UT_hash_handle hh;
};

/* A new set has no name, which the caller then gives it. `topic` is compared as a pointer. */
struct gp_lane_set *gp_stage_set(struct gp_stage *stage, enum gp_lane_kind kind, uint64_t owner,
                                 const char *topic, uint64_t detail);

/* Named "GPU 0 topic". */
struct gp_lane_set *gp_stage_device_set(struct gp_stage *stage, enum gp_lane_kind kind,
                                        uint64_t device, const char *topic, uint64_t detail);

/* A lane of the set that is free from `start` on, which is then taken until `end`. */
struct gp_lane *gp_stage_lane(struct gp_stage *stage, struct gp_lane_set *set, uint64_t start,
                              uint64_t end);

uint64_t gp_stage_time(const struct gp_stage *stage, uint64_t time);
void gp_stage_tell(const struct gp_stage *stage, void (*tell)(void *, const struct gp_slice *),
                   struct gp_slice slice);

/* Finds the slice a lane, begins it and ends it. */
const struct gp_lane *gp_stage_draw(struct gp_stage *stage, struct gp_lane_set *set,
                                    struct gp_slice slice);
void gp_stage_clear(struct gp_stage *stage);

/* scene_levels.c: counters, power and memory */
void gp_levels_sample(struct gp_stage *stage, const struct gp_sample *sample);
void gp_levels_reading(struct gp_stage *stage, const struct gp_telemetry *reading);
void gp_levels_memory(struct gp_stage *stage, uint64_t device, uint64_t time, uint64_t bytes);
void gp_levels_end_process(struct gp_stage *stage);

#endif
