#include "sources/host/unwinder.h"

#include "sources/library.h"
#include "store/claim.h"
#include "store/writer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

typedef int walker(void **addresses, int room);
static walker *_Atomic backtrace;

/* libunwind keeps a pipe, which it reads and writes to test addresses. If the host closes every
 * descriptor and opens its own, that would read and write the host's files. This one is opened just
 * before the pipe, so a sweep takes both, and then there is no more unwinding. */
static int canary;
static struct stat canary_file;

/* Linking libunwind would put its _Unwind_* functions in front of those that C++ needs. */
static void *open_libunwind(void)
{
    Dl_info self;
    char bundled[PATH_MAX];
    void *library = NULL;
    if (dladdr((void *)open_libunwind, &self)) {
        snprintf(bundled, sizeof bundled, "%.*s../libexec/gpuprobe/libunwind.so.8",
                 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
        library = dlopen(bundled, GP_OPEN_FLAGS);
    }
    return library ? library : dlopen("libunwind.so.8", GP_OPEN_FLAGS);
}

void gp_unwinder_load(void)
{
    void *library = open_libunwind(), *address;
    walker *found = library ? (walker *)dlsym(library, "unw_backtrace") : NULL;
    if (!found) {
        gp_post_notice("stacks", false, "no native call sites: libunwind.so.8 was not found.");
        return;
    }
    canary = memfd_create("gpuprobe-canary", MFD_CLOEXEC);
    if (!fstat(canary, &canary_file))
        found(&address, 1);
    backtrace = found;
}

int gp_unwinder_walk(void **addresses, int room)
{
    walker *walk = backtrace;
    if (!walk)
        return 0;
    if (gp_claim_is_still(canary, &canary_file))
        return walk(addresses, room);
    if (atomic_exchange(&backtrace, NULL))
        gp_post_notice(
            "stacks", false,
            "native call sites end where the program closed the unwinder's descriptors.");
    return 0;
}
