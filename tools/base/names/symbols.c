#include "base/names/symbols.h"

#include "base/memory.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_OPEN_MODULES = 128 };

struct module {
    char *key;
    Dwfl *session;
    Dwfl_Module *handle; /* NULL if it could not be found */
    UT_hash_handle hh;
};

static struct module *modules;

static bool has_build_id(Dwfl_Module *handle, const char *expected)
{
    const unsigned char *bits;
    GElf_Addr address;
    char text[129] = "";
    int length = dwfl_module_build_id(handle, &bits, &address);
    for (size_t i = 0; (int)i < length && i < 64; i++)
        snprintf(text + 2 * i, 3, "%02x", bits[i]);
    return !strcmp(text, expected);
}

static void try_file(struct module *module, const char *path, const char *build_id)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct stat file;
    if (module->handle || stat(path, &file) || !S_ISREG(file.st_mode) ||
        !(module->session = dwfl_begin(&callbacks)))
        return;
    module->handle = dwfl_report_elf(module->session, path, path, -1, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    if (!module->handle || !has_build_id(module->handle, build_id)) {
        dwfl_end(module->session);
        module->session = NULL;
        module->handle = NULL;
    }
}

static Dwfl_Module *open_module(const char *path, const char *build_id)
{
    char *key = gp_format("%s %s", build_id, path);
    struct module *module;
    HASH_FIND_STR(modules, key, module);
    if (module || HASH_COUNT(modules) == MAX_OPEN_MODULES) {
        free(key);
        return module ? module->handle : NULL;
    }
    module = GP_NEW(struct module);
    module->key = key;
    HASH_ADD_STR(modules, key, module);
    try_file(module, path, build_id);
    if (strlen(build_id) > 2) {
        char *installed =
            gp_format("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2);
        try_file(module, installed, build_id);
        free(installed);
        try_file(module, basename(path), build_id); /* a copy in the current folder */
    }
    return module->handle;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* `frames[0]` holds the address's own line. Each inlined call adds the line that it was made on. */
static int add_inlined(Dwfl_Module *handle, Dwarf_Addr address, struct gp_symbol *frames, int room)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(handle, address, &bias), *innermost = NULL,
              *scopes = NULL;
    Dwarf_Files *files;
    if (!unit || dwarf_getsrcfiles(unit, &files, NULL) ||
        dwarf_getscopes(unit, address - bias, &innermost) <= 0)
        return 1;
    int count = 1;
    for (int i = 0, depth = dwarf_getscopes_die(innermost, &scopes); i < depth && count < room;
         i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        frames[count] = (struct gp_symbol){
            frames[count - 1].function,
            dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL),
            (int)number_of(&scopes[i], DW_AT_call_line)};
        frames[count++ - 1].function = dwarf_diename(&scopes[i]);
    }
    free(innermost);
    free(scopes);
    return count;
}

int gp_symbols_at(const char *module, const char *build_id, uint64_t offset,
                  struct gp_symbol *frames, int room)
{
    Dwfl_Module *handle = open_module(module, build_id);
    if (!handle)
        return 0;
    Dwarf_Addr address = offset - 1; /* inside the call, not after it */
    GElf_Off within;
    GElf_Sym symbol;
    frames[0] = (struct gp_symbol){
        dwfl_module_addrinfo(handle, address, &within, &symbol, NULL, NULL, NULL)};
    if (frames[0].function && within >= symbol.st_size)
        frames[0].function = NULL; /* only the nearest exported name, in a stripped library */
    Dwfl_Line *line = dwfl_module_getsrc(handle, address);
    if (!line)
        return frames[0].function != NULL;
    frames[0].file = dwfl_lineinfo(line, NULL, &frames[0].line, NULL, NULL, NULL);
    return add_inlined(handle, address, frames, room);
}
