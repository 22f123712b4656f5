/* What to tell the user beside a kernel's stalls: how to read them, why they or its lines are
 * missing, and the Nsight Compute command for the rest. */
#ifndef GP_STALL_NOTES_H
#define GP_STALL_NOTES_H

#include "analysis/results.h"

void gp_stall_notes_add(struct gp_analysis *analysis);

#endif
