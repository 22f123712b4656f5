/* Communication: each GPU's, the table of collectives, and those that are stuck. */
#ifndef GP_TEXT_COMMUNICATION_H
#define GP_TEXT_COMMUNICATION_H

#include "output/text/common.h"

/* Both print nothing if there is nothing to show. */
void gp_print_communication_tables(const struct gp_report *report);
void gp_print_stuck_collectives(const struct gp_report *report, size_t most);

#endif
