#include "sources/elf.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/elf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct gp_span part_of(struct gp_span whole, uint64_t offset, uint64_t size)
{
    if (!size || offset > whole.size || size > whole.size - offset)
        return (struct gp_span){0};
    return (struct gp_span){whole.data + offset, size};
}

/* By copying, since the file need not be aligned. */
static bool read_at(struct gp_span from, uint64_t offset, void *to, size_t size)
{
    struct gp_span part = part_of(from, offset, size);
    if (part.data)
        memcpy(to, part.data, size);
    return part.data;
}

static bool is_named(struct gp_span names, uint64_t at, const char *prefix, const char *name)
{
    size_t length = strlen(prefix), rest = strlen(name) + 1;
    struct gp_span found = part_of(names, at, length + rest);
    return found.data && !memcmp(found.data, prefix, length) &&
           !memcmp(found.data + length, name, rest);
}

/* Empty if it is not an ELF file. */
static struct gp_span section_names(struct gp_span elf, Elf64_Ehdr *head)
{
    Elf64_Shdr section;
    if (!read_at(elf, 0, head, sizeof *head) || memcmp(head->e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(elf, head->e_shoff + head->e_shstrndx * sizeof section, &section, sizeof section))
        return (struct gp_span){0};
    return part_of(elf, section.sh_offset, section.sh_size);
}

void gp_elf_each_section(struct gp_span elf, const char *prefix,
                         void (*visit)(const char *name, struct gp_span section))
{
    Elf64_Ehdr head;
    Elf64_Shdr section;
    struct gp_span names = section_names(elf, &head);
    if (!names.size || names.data[names.size - 1])
        return;
    for (size_t i = 0, length = strlen(prefix); i < head.e_shnum; i++)
        if (read_at(elf, head.e_shoff + i * sizeof section, &section, sizeof section) &&
            section.sh_name < names.size &&
            !strncmp((const char *)names.data + section.sh_name, prefix, length))
            visit((const char *)names.data + section.sh_name + length,
                  part_of(elf, section.sh_offset, section.sh_size));
}

struct gp_span gp_elf_section(struct gp_span elf, const char *prefix, const char *name)
{
    Elf64_Ehdr head;
    Elf64_Shdr section;
    struct gp_span names = section_names(elf, &head);
    for (size_t i = 0; names.size && i < head.e_shnum; i++)
        if (read_at(elf, head.e_shoff + i * sizeof section, &section, sizeof section) &&
            is_named(names, section.sh_name, prefix, name))
            return part_of(elf, section.sh_offset, section.sh_size);
    return (struct gp_span){0};
}

size_t gp_elf_line_relocation(struct gp_span elf, const char *function)
{
    struct gp_span symbols = gp_elf_section(elf, ".symtab", ""),
                   names = gp_elf_section(elf, ".strtab", "");
    /* Code for GPUs before Hopper has the kind with no addend. Both begin alike. */
    for (int with_addend = 0; with_addend < 2; with_addend++) {
        struct gp_span table = gp_elf_section(elf, with_addend ? ".rela" : ".rel", ".debug_line");
        Elf64_Rel entry;
        Elf64_Sym symbol;
        for (size_t at = 0; read_at(table, at, &entry, sizeof entry);
             at += with_addend ? sizeof(Elf64_Rela) : sizeof entry)
            if (read_at(symbols, ELF64_R_SYM(entry.r_info) * sizeof symbol, &symbol,
                        sizeof symbol) &&
                is_named(names, symbol.st_name, "", function))
                return entry.r_offset;
    }
    return 0;
}

static uintptr_t find_symbol(struct gp_span elf, const char *pattern)
{
    struct gp_span symbols = gp_elf_section(elf, ".symtab", ""),
                   names = gp_elf_section(elf, ".strtab", "");
    if (!names.size || names.data[names.size - 1])
        return 0;
    Elf64_Sym symbol;
    for (size_t at = 0; read_at(symbols, at, &symbol, sizeof symbol); at += sizeof symbol)
        if (symbol.st_name < names.size &&
            !fnmatch(pattern, (const char *)names.data + symbol.st_name, 0))
            return symbol.st_value;
    return 0;
}

uintptr_t gp_elf_symbol(const char *path, const char *pattern)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return 0;
    uintptr_t found = find_symbol((struct gp_span){data, size}, pattern);
    munmap(data, size);
    return found;
}
