/* The paths of PyTorch's modules, as in "layers.12.mlp". A * stands for any number. Any thread. */
#ifndef GP_MODULE_PATHS_H
#define GP_MODULE_PATHS_H

#include <stdbool.h>

/* "layers.12.mlp.0" becomes "layers.*.mlp.*". For the caller to free. */
char *gp_path_without_numbers(const char *path);

/* The path with a * for each number in which the two differ, for the caller to free. NULL if they
 * differ in anything else. */
char *gp_path_in_common(const char *a, const char *b);

/* Whether it has a *, and so stands for several modules. */
bool gp_path_is_pattern(const char *path);

/* Whether it is one of those that `pattern` stands for, in any case of letters. */
bool gp_path_fits(const char *path, const char *pattern);

#endif
