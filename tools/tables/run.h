/* What tells one run from another: when it ran, whose it is, which code and which hardware. */
#ifndef GP_TABLES_RUN_H
#define GP_TABLES_RUN_H

#include "tables/types/terms.h"

struct gp_run_label {
    const char *key, *value;
};

typedef GP_LIST(struct gp_run_label) gp_run_labels;

static inline void gp_list_run_labels(const struct gp_job *job, const void *member,
                                      const struct gp_item_sink *sink)
{
    (void)job;
    GP_EACH (label, *(const gp_run_labels *)member)
        sink->put(sink->context, label->key, gp_string(label->value));
}

/* clang-format off */
#define GP_RUN_ROW(C, V, I)                                                                    \
    C(TEXT, began)       /* "2025-01-31T23:59:59Z" */                                          \
    C(NONZERO, began_ns) /* since the Unix epoch; the report's moments count from here */      \
    C(COUNT, recorded_ns)                                                                      \
    C(MAP(gp_run_labels, gp_list_run_labels, TEXT), labels)                                    \
    C(TEXT, team)                                                                              \
    C(TEXT, job) /* the label of that name, or else the command */                             \
    C(TEXT, command)                                                                           \
    C(TEXT, commit)                                                                            \
    C(BUILT_TEXT, gpu) /* each model that was used */                                          \
    C(COUNT, gpus)                                                                             \
    C(NONZERO, hosts)                                                                          \
    C(TEXT, cpu)                                                                               \
    C(TEXT, driver)                                                                            \
    C(TEXT, cuda_driver)
GP_ROW(gp_run_row, GP_RUN_ROW)
GP_TABLE(gp_run_row, "run", .single = true)
/* clang-format on */

#endif
