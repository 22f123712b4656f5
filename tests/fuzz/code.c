/* What the recorder reads of a program's code: a cubin with its lines and instructions, a library's
 * symbols, and a table of Python's lines. The same bytes are taken as each. */
#include "sources/attribution/line_tables.h"
#include "sources/elf.h"
#include "sources/stalls/instructions.h"
#include "sources/stalls/kernel_lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { INSTRUCTION = 16, LONGEST_CODE = 1024, LONGEST_TABLE = 64 };

static void read_kernel(struct gp_span cubin, const char *name)
{
    static const char *const reasons[] = {"long_scoreboard", "short_scoreboard", "barrier"};
    struct gp_span code = gp_elf_section(cubin, ".text.", name);
    struct gp_kernel_lines lines = {0};
    gp_kernel_lines_read(&lines, cubin, name);
    for (uint64_t at = 0; at <= code.size && at < LONGEST_CODE; at += INSTRUCTION) {
        uint64_t offset = gp_instruction_waited_for(code, at, reasons[(at + cubin.size) % 3]);
        struct gp_kernel_line line = gp_kernel_lines_at(&lines, offset);
        if (offset > at || gp_instruction_at(code, offset).access >= GP_ACCESSES ||
            (line.file && strlen(line.folder) + strlen(line.file) > 2 * cubin.size))
            abort();
    }
    gp_kernel_lines_free(&lines);
}

static size_t input_size;

static void read_width(const char *name, struct gp_span code)
{
    if (strlen(name) >= input_size || gp_instructions_widest_access(code) > INSTRUCTION)
        abort();
}

static void read_symbols(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd;
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("library", 0));
    if (ftruncate(fd, (off_t)size) || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    gp_elf_symbol(path, "gath*r");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_kernel((struct gp_span){data, size}, "gather");
    input_size = size;
    gp_elf_each_section((struct gp_span){data, size}, ".text.", read_width);
    read_symbols(data, size);
    size_t tail = size < LONGEST_TABLE ? size : LONGEST_TABLE;
    for (int minor = 9; minor <= 11; minor++)
        gp_line_at((struct gp_line_table){minor, 1, data + size - tail, tail},
                   (int64_t)size % 512 - 1);
    return 0;
}
