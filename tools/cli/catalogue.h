/* gpuprobe catalogue: a page for each run in a folder, and one that lists them. */
#ifndef GP_CATALOGUE_H
#define GP_CATALOGUE_H

/* As the others in commands.h. */
int gp_command_catalogue(int argc, char **argv);

#endif
