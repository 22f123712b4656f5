/* What the run is: its command, machine and place in a job. Any thread. */
#ifndef GP_METADATA_H
#define GP_METADATA_H

/* -1 where the launcher does not say. */
struct gp_rank {
    long rank, world;
};

struct gp_rank gp_metadata_rank(void);

void gp_metadata_record(struct gp_rank rank);

#endif
