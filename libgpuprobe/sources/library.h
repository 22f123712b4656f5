/* Opens other libraries at run time, so that the recorder links none of them. Any thread. */
#ifndef GP_LIBRARY_H
#define GP_LIBRARY_H

#include <dlfcn.h>

/* A table of functions is declared once, as a list of X(function), and these make its struct and
 * fill it in. A function that the library lacks is NULL. */
#define GP_FUNCTION_MEMBER(name) __typeof__(name) *name;
#define GP_FUNCTION_NAME(name) #name
#define GP_FUNCTION_LOAD(table, library, name) \
    ((table).name = (__typeof__(name) *)dlsym(library, GP_FUNCTION_NAME(name)))

/* Local, so that the host never binds to a symbol that we brought in. */
#define GP_OPEN_FLAGS (RTLD_LAZY | RTLD_LOCAL)

#endif
