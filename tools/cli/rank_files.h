/* Chrome's JSON as a folder with a file for each rank. */
#ifndef GP_RANK_FILES_H
#define GP_RANK_FILES_H

#include "output/report.h"

/* Makes the folder if need be. The files appear only once all are whole. Says why if false. */
bool gp_write_rank_files(struct gp_report report, const char *folder);

#endif
