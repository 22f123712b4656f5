/* A host that chooses what is captured, and leaves without running its exit handlers. */
#include <gpuprobe/gpuprobe.h>

#include <stdio.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif
int nvtxRangePushA(const char *name);
int nvtxRangePop(void);
#ifdef __cplusplus
}
#endif

static void range(const char *name)
{
    nvtxRangePushA(name);
    nvtxRangePop();
}

int main(void)
{
    range("early");
    printf("%d\n", gpuprobe_start());
    range("wanted");
    printf("%d\n", gpuprobe_stop());
    range("late");
    printf("%d\n", gpuprobe_flush());
    fflush(stdout);
    _exit(0);
}
