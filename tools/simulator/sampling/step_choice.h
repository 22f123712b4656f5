/* Chooses the few steps of each phase that are simulated, from the times that the prescan kept. */
#ifndef GP_SIMULATOR_STEP_CHOICE_H
#define GP_SIMULATOR_STEP_CHOICE_H

#include "prescan/job.h"

struct gp_chosen_step {
    enum gp_phase phase;
    struct gp_interval time;
    bool typical; /* it is among those nearest the median; the others stand for the tails */
    bool median;
    double weight; /* the share of the time in the phase's steps that it stands for */
};

typedef GP_LIST(struct gp_chosen_step) gp_chosen_steps;

/* Adds none if the process has no whole step in the phase. */
void gp_steps_choose(const struct gp_job *job, const struct gp_process *process,
                     enum gp_phase phase, gp_chosen_steps *chosen);

#endif
