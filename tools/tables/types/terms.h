/* The words and small types that many tables share. "Names" are for programs, and never change;
 * "words" are for people. */
#ifndef GP_TERMS_H
#define GP_TERMS_H

#include "tables/types/table.h"

enum gp_basis { GP_NO_BASIS, GP_MEASURED, GP_COMPUTED, GP_DECLARED, GP_INFERRED };
extern const char *const gp_basis_names[];

extern const char *const gp_part_names[GP_PART_COUNT], *const gp_part_words[GP_PART_COUNT];
extern const char *const gp_copy_names[GP_COPY_KINDS];

/* A column for each part. */
gp_columns_of gp_split_columns;

struct gp_tally {
    uint64_t ns, count;
};

/* Where on the timeline to see something. No process means nowhere. */
#define GP_EXAMPLE(C, V, I) C(PROCESS, process) C(MOMENT, time_ns) C(COUNT, within_ns)
GP_ROW(gp_example, GP_EXAMPLE)

/* Time by the state of a thread: "running", or the system call that it was blocked in. */
struct gp_state_time {
    uint64_t state, ns;
};

typedef GP_LIST(struct gp_state_time) gp_state_times;

void gp_state_time_add(gp_state_times *states, uint64_t state, uint64_t ns);
gp_column_lister gp_list_state_times;

#endif
