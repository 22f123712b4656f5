/* What the Python package reads: batches of events (batch.h), and then, if it is asked for, the
 * line
 * {"table": "report"} and the JSON report as one line. */
#ifndef GP_STREAM_H
#define GP_STREAM_H

#include "input/files/files.h"
#include "prescan/options.h"

#include <stdio.h>

/* `tables` are names of event_tables.h, or "report", joined by commas. With the report, the events
 * are taken as the analysis reads them, so the batches of different processes come in any order.
 * Says why if it returns false. */
bool gp_write_batches(FILE *out, gp_inputs *inputs, const struct gp_options *options,
                      const char *tables);

#endif
