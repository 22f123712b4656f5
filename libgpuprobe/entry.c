/* The ways in: the CUDA driver, NVTX and the dynamic loader. */
#include "environment.h"
#include "session.h"
#include "sources/nvtx.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int InitializeInjection(void);
EXPORTED int InitializeInjectionNvtx2(gp_nvtx_get_table get_table);

/* Whichever way in loaded us opens the others. LD_PRELOAD alone would trigger nothing. */
__attribute__((constructor)) static void loaded(void)
{
    int saved_errno = errno;
    Dl_info self;
    char *path = dladdr((void *)loaded, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (path) {
        gp_environment_offer("CUDA_INJECTION64_PATH", path);
        gp_environment_offer("NVTX_INJECTION64_PATH", path);
        free(path);
    }
    gp_session_prepare();
    errno = saved_errno;
}

int InitializeInjection(void)
{
    gp_session_attach_cuda();
    return 1; /* on 0 the driver would unload us */
}

int InitializeInjectionNvtx2(gp_nvtx_get_table get_table)
{
    return gp_session_start() && gp_nvtx_install(get_table, gp_session_start);
}
