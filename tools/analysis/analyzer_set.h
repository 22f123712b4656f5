/* A state for every analyzer and phase, and the routing of events to them. One thread at a time. */
#ifndef GP_ANALYZER_SET_H
#define GP_ANALYZER_SET_H

#include "tables/types/table.h"

struct gp_analyzer_set;

struct gp_analyzer_set *gp_analyzer_set_new(const struct gp_job *job);
void gp_analyzer_set_free(struct gp_analyzer_set *set);

/* For one process's events. They also go to `other`, whose `kinds` may be 0. */
struct gp_event_sink gp_analyzer_set_sink(struct gp_analyzer_set *set, struct gp_event_sink other);

/* Frees `part`. */
void gp_analyzer_set_merge(struct gp_analyzer_set *set, struct gp_analyzer_set *part);

/* `phases` has a list of tables for each. */
void gp_analyzer_set_finish(struct gp_analyzer_set *set, gp_result_tables *run,
                            gp_result_tables *phases);

#endif
