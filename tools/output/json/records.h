/* The raw export: every record as it was recorded, one JSON object a line. */
#ifndef GP_OUTPUT_RECORDS_H
#define GP_OUTPUT_RECORDS_H

#include "input/files/files.h"

#include <stdio.h>

bool gp_records_write(FILE *out, gp_inputs *inputs);

#endif
