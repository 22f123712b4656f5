/* Finds things in an ELF file: a cubin or a library. Nothing is read outside it, whatever it holds.
 * Any thread. */
#ifndef GP_ELF_H
#define GP_ELF_H

#include <stddef.h>
#include <stdint.h>

struct gp_span {
    const uint8_t *data;
    size_t size;
};

/* The section whose name is `prefix` and then `name`. Empty if there is none. */
struct gp_span gp_elf_section(struct gp_span elf, const char *prefix, const char *name);

/* Visits each section whose name begins with `prefix`, and gives the rest of that name. */
void gp_elf_each_section(struct gp_span elf, const char *prefix,
                         void (*visit)(const char *name, struct gp_span section));

/* Where in .debug_line the function's address is to be filled in, or 0 if nowhere. */
size_t gp_elf_line_relocation(struct gp_span elf, const char *function);

/* The offset of a library's first symbol, exported or not, whose name matches the shell pattern. It
 * is 0 if there is none, as in a stripped file. */
uintptr_t gp_elf_symbol(const char *path, const char *pattern);

#endif
