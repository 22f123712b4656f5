/* Names of kernels and functions, and shapes, as people can read them. The caller frees each. */
#ifndef GP_NAMES_H
#define GP_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* A name that is not mangled comes back as it is. */
char *gp_name_demangle(const char *name, bool with_parameters);

/* The rest of a demangled name after its return type. It points into `name`. */
const char *gp_name_without_return_type(const char *name);

/* From a demangled name: the function, with only those template arguments that say what it does. */
char *gp_name_shorten(const char *name);

/* Both of those, as a report shows a kernel. */
char *gp_name_brief(const char *name);

/* Of a brief name, the function's own, with no namespace and no template arguments. */
char *gp_name_bare(const char *name);

/* Of a demangled name that has no return type: the part before its template arguments. */
size_t gp_name_function_length(const char *name);

/* The first word or number in `name` at which it differs from `other`. */
char *gp_name_difference(const char *name, const char *other);

/* An operator's input shapes, without the `[]` of each argument after the last tensor. */
char *gp_shapes_shorten(const char *shapes);

#endif
