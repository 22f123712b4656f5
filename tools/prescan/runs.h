/* Tells apart the runs whose traces lie in one folder. One thread. */
#ifndef GP_RUNS_H
#define GP_RUNS_H

#include "input/files/files.h"

typedef GP_LIST(gp_inputs) gp_runs;

/* Moves the inputs into runs, each to be closed by gp_files_close(). Processes are of one run if
 * they have its id or come from one file, or if they are different ranks of as many, at one time.
 * So jobs that merely ran side by side stay apart. */
gp_runs gp_runs_of(gp_inputs *inputs);

#endif
