/* Turns what the user named, files and folders, into inputs. One thread. */
#ifndef GP_FILES_H
#define GP_FILES_H

#include "base/memory.h"
#include "input/input.h"

/* A GP_LIST of inputs, which knows those that gp_files_add() gave it. Zeroed is empty. */
typedef struct {
    struct gp_input *items;
    size_t count, capacity;
    struct gp_seen *seen;
    bool watched; /* set by a caller that opens them again and again */
} gp_inputs;

/* Adds each process in a file, or in the newest run in a folder. Says why and returns false if
 * there is none to read. A trace that is named twice, or with a copy or a snapshot, is added once.
 */
bool gp_files_add(gp_inputs *inputs, const char *path);

void gp_files_close(gp_inputs *inputs);

#endif
