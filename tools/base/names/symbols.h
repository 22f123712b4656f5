/* Finds the function and line of a code address, from the module's own file or its debug file. */
#ifndef GP_SYMBOLS_H
#define GP_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

/* Borrowed until the next call. `file` is NULL without debug information. */
struct gp_symbol {
    const char *function, *file;
    int line;
};

/* Gives the frames at a return address, innermost first, inlined ones included. Returns how many:
 * none if no file with this build id is here, since another build would give a wrong answer. */
int gp_symbols_at(const char *module, const char *build_id, uint64_t offset,
                  struct gp_symbol *frames, int room);

#endif
