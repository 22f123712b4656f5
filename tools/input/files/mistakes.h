/* Files that people take for a trace, and what to do about each. Any thread. */
#ifndef GP_MISTAKES_H
#define GP_MISTAKES_H

#include <stdbool.h>

/* What the file is and the cure, as a sentence for after its name. NULL if it is none of them. */
const char *gp_input_mistake(int fd);
const char *gp_input_mistake_at(const char *path);

/* SQLite itself would read the first, and say nothing of the rest. */
bool gp_input_is_joined_sqlite(int fd);

#endif
