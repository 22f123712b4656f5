#include "tables/kernels/kernels.h"

const char *const gp_bound_names[] = {"unknown",  "compute", "memory-bandwidth",
                                      "balanced", "latency", "communication"};

const char *const gp_occupancy_flag_names[] = {"few-blocks",    "small-blocks", "registers",
                                               "shared-memory", "tail-wave",    "underachieved",
                                               "local-memory"};
const char *const gp_occupancy_flag_words[] = {"too few blocks",
                                               "blocks too small",
                                               "limited by registers",
                                               "limited by shared memory",
                                               "a tail wave",
                                               "achieved far below theoretical",
                                               "local memory or register spills"};

void gp_list_occupancy_flags(const struct gp_job *job, const void *member,
                             const struct gp_item_sink *sink)
{
    (void)job;
    for (int flag = 0; flag < GP_OCCUPANCY_FLAGS; flag++)
        if (*(const unsigned *)member >> flag & 1)
            sink->put(sink->context, NULL, gp_string(gp_occupancy_flag_names[flag]));
}

int gp_most_steady_time_first(const void *a, const void *b)
{
    const struct gp_kernel_row *x = *(struct gp_kernel_row *const *)a,
                               *y = *(struct gp_kernel_row *const *)b;
    return x->steady_ns != y->steady_ns ? GP_ORDER(y->steady_ns, x->steady_ns)
                                        : GP_ORDER(x->id, y->id);
}

const struct gp_column *gp_metrics_columns(void)
{
#define COLUMN(name, coding) \
    {#name, offsetof(struct gp_metrics, of[GP_METRIC_##name]), GP_COLUMN_REAL},
    static const struct gp_column columns[] = {GP_METRICS(COLUMN){0}};
    return columns;
}
