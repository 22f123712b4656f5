/* Turns what the user named, files and folders, into inputs. */
#ifndef GP_FILES_H
#define GP_FILES_H

#include "base/memory.h"
#include "input/input.h"

typedef GP_LIST(struct gp_input) gp_inputs;

/* Adds a file, or the traces of the newest run in a folder. Says why and returns false if there is
 * none to read. A file named twice is added once. */
bool gp_files_add(gp_inputs *inputs, const char *path);

void gp_files_close(gp_inputs *inputs);

#endif
