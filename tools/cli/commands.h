/* The commands. Each takes its own argv, with its name first, and returns the exit status. */
#ifndef GP_COMMANDS_H
#define GP_COMMANDS_H

#include "base/table.h"
#include "input/files/files.h"

int gp_command_dump(int argc, char **argv);
int gp_command_diff(int argc, char **argv);
int gp_command_predict(int argc, char **argv);
int gp_command_ctl(int argc, char **argv);
int gp_command_top(int argc, char **argv);
int gp_command_run(int argc, char **argv);
int gp_command_occupancy(int argc, char **argv);
int gp_command_doctor(int argc, char **argv);

/* Writes the summary of these inputs. */
bool gp_dump_summary(FILE *out, gp_inputs *inputs);

/* A terminal's own width and colours, as COLUMNS and NO_COLOR allow; plain text for anything else.
 */
struct gp_screen gp_screen_of(FILE *out);

/* `path` from the folder that holds this program, for the caller to free. */
char *gp_installed_path(const char *path);

/* The recorder that was installed with this program, for the caller to free. Says why if NULL. */
char *gp_recorder_path(void);

#endif
