#include "output/stage.h"

#include <inttypes.h>

/* The last try goes round the rest, so that a pile of overlapping slices costs no more for each. */
enum { LANES_TRIED = 64 };

#define SET_KEY offsetof(struct gp_lane_set, name)

struct gp_lane_set *gp_stage_set(struct gp_stage *stage, enum gp_lane_kind kind, uint64_t owner,
                                 const char *topic, uint64_t detail)
{
    const uint64_t key[] = {kind, owner, detail, (uintptr_t)topic};
    _Static_assert(sizeof key == SET_KEY, "a set begins with its key");
    struct gp_lane_set *set;
    HASH_FIND(hh, stage->sets, key, SET_KEY, set);
    if (!set) {
        *(set = GP_NEW(struct gp_lane_set)) = (struct gp_lane_set){kind, owner, detail, topic};
        HASH_ADD(hh, stage->sets, kind, SET_KEY, set);
    }
    return set;
}

struct gp_lane_set *gp_stage_device_set(struct gp_stage *stage, enum gp_lane_kind kind,
                                        uint64_t device, const char *topic, uint64_t detail)
{
    struct gp_lane_set *set = gp_stage_set(stage, kind, device, topic, detail);
    if (!set->name)
        set->name = gp_format("GPU %" PRIu64 " %s", device, topic);
    return set;
}

struct gp_lane *gp_stage_lane(struct gp_stage *stage, struct gp_lane_set *set, uint64_t start,
                              uint64_t end)
{
    for (size_t i = 0; i < GP_MIN(set->lanes.count, LANES_TRIED); i++) {
        struct gp_lane *lane =
            set->lanes.items[i + 1 < LANES_TRIED ? i : set->turn++ % set->lanes.count];
        if (lane->until <= start) {
            lane->until = end;
            return lane;
        }
    }
    struct gp_lane *lane = GP_NEW(struct gp_lane);
    *lane =
        (struct gp_lane){++stage->lanes,   (enum gp_lane_kind)set->kind, set->owner, set->detail,
                         set->thread_lane, set->lanes.count > 0,         set->name,  end};
    *GP_ADD(set->lanes) = lane;
    if (stage->canvas->lane)
        stage->canvas->lane(stage->canvas->context, lane);
    return lane;
}

uint64_t gp_stage_time(const struct gp_stage *stage, uint64_t time)
{
    return time - GP_MIN(time, stage->analysis->begin);
}

void gp_stage_tell(const struct gp_stage *stage, void (*tell)(void *, const struct gp_slice *),
                   struct gp_slice slice)
{
    slice.start = gp_stage_time(stage, slice.start);
    slice.end = gp_stage_time(stage, slice.end);
    slice.launch_start = gp_stage_time(stage, slice.launch_start);
    if (tell)
        tell(stage->canvas->context, &slice);
}

const struct gp_lane *gp_stage_draw(struct gp_stage *stage, struct gp_lane_set *set,
                                    struct gp_slice slice)
{
    slice.lane = gp_stage_lane(stage, set, slice.start, slice.end);
    gp_stage_tell(stage, stage->canvas->begin, slice);
    gp_stage_tell(stage, stage->canvas->end, slice);
    return slice.lane;
}

void gp_stage_clear(struct gp_stage *stage)
{
    for (struct gp_lane_set *set = stage->sets; set; set = set->hh.next) {
        GP_EACH (lane, set->lanes)
            free(*lane);
        free(set->lanes.items);
        free(set->name);
    }
    GP_HASH_FREE(stage->sets);
}
