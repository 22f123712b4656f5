#include "sources/tensors/allocator.h"

#include "sources/attribution/pytorch.h"
#include "sources/elf.h"
#include "sources/host/modules.h"
#include "sources/host/unwinder.h"
#include "store/writer.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>

/* The function is virtual, and its place in the table changes from release to release. Its name
 * also fixes its argument. The pattern leaves out parts that the compiler split off (".cold"). */
#define ALLOCATOR "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
#define ADD_TRACKER                                                                   \
    "_ZN3c10*22NativeCachingAllocator27attachAllocatorTraceTrackerESt8functionIFvRK*" \
    "10TraceEntryEEE"

enum { CALLERS = 32, VIRTUAL_FUNCTIONS = 64 };

/* libstdc++'s std::function. */
struct function {
    void *state[2];
    bool (*manage)(void *to, const void *from, int operation);
    gp_allocator_tracker *call;
};

struct search {
    void *callers[CALLERS];
    int count;
    const char *path; /* of the allocator's library, if that may be among the callers */
    uintptr_t base;
};

static bool is_caller(const struct search *search, const struct dl_phdr_info *info)
{
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        for (int i = 0; part->p_type == PT_LOAD && i < search->count; i++)
            if ((uintptr_t)search->callers[i] - (info->dlpi_addr + part->p_vaddr) < part->p_memsz)
                return true;
    return false;
}

static int look_at(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    const char *name = strrchr(info->dlpi_name, '/');
    if (!name || strcmp(name, "/libc10_cuda.so") != 0 ||
        (search->count && !is_caller(search, info)))
        return 0;
    search->path = info->dlpi_name;
    search->base = info->dlpi_addr;
    return 1;
}

static void search_libraries(struct search *search)
{
    gp_modules_lock();
    dl_iterate_phdr(look_at, search);
    gp_modules_unlock();
}

bool gp_allocator_is_loaded(void)
{
    struct search search = {0};
    search_libraries(&search);
    return search.path;
}

/* There is no state to copy or to destroy. */
static bool manage_nothing(void *to, const void *from, int operation)
{
    (void)to, (void)from, (void)operation;
    return false;
}

/* This shows that the allocator in use is the caching one, and that the file is what was loaded. */
static bool has_virtual_function(const uintptr_t *const *object, uintptr_t function)
{
    for (int i = 0; object && i < VIRTUAL_FUNCTIONS; i++)
        if ((*object)[i] == function)
            return true;
    return false;
}

/* Returns why it cannot be done, or NULL. */
static const char *add_tracker(const struct search *library, gp_allocator_tracker *tracker)
{
    if (!library->count)
        return "that needs libunwind";
    if (!gp_pytorch_is_known(library->path))
        return "this build of PyTorch is not known";
    uintptr_t variable = gp_elf_symbol(library->path, ALLOCATOR);
    uintptr_t function = gp_elf_symbol(library->path, ADD_TRACKER);
    if (!variable || !function)
        return "PyTorch's libc10_cuda.so has no symbol for its allocator, as when it is stripped";
    void *allocator = *(void **)(library->base + variable);
    function += library->base;
    if (!has_virtual_function(allocator, function))
        return "the program does not use PyTorch's caching allocator";
    ((void (*)(void *, struct function *))function)(
        allocator, &(struct function){.manage = manage_nothing, tracker});
    return NULL;
}

/* An allocator that is asking CUDA for memory has been set up, and has not yet handed that out. */
bool gp_allocator_track(gp_allocator_tracker *tracker, bool is_late)
{
    static atomic_bool tried;
    struct search search = {0};
    search.count = gp_unwinder_walk(search.callers, CALLERS);
    search_libraries(&search);
    if (!search.path || atomic_exchange(&tried, true))
        return search.path;
    const char *obstacle = is_late ? "PyTorch was imported after CUDA had started, with capture off"
                                   : add_tracker(&search, tracker);
    if (obstacle)
        gp_post_notice("tensors", false, "tensors are not recorded, only reserved memory: %s.",
                       obstacle);
    return true;
}
