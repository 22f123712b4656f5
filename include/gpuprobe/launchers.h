/* What a job's launcher says of this process, in its environment. */
#ifndef GPUPROBE_LAUNCHERS_H
#define GPUPROBE_LAUNCHERS_H

#include <stdlib.h>
#include <string.h>

/* -1 where it does not say. */
struct gp_launch_rank {
    long rank, world;
};

static inline long gp_number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    if (!text)
        return -1;
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || end[strspn(end, " \t\r\n")] || value < 0 ? -1 : value;
}

static inline struct gp_launch_rank gp_launcher_rank(void)
{
    /* The innermost launcher comes first: torchrun runs under mpirun or srun, and mpirun under
     * Slurm.
     */
    static const struct {
        const char *rank, *world[2];
    } launchers[] = {
        {"RANK", {"WORLD_SIZE"}},
        {"OMPI_COMM_WORLD_RANK", {"OMPI_COMM_WORLD_SIZE"}},
        {"PMI_RANK", {"PMI_SIZE"}},
        {"MV2_COMM_WORLD_RANK", {"MV2_COMM_WORLD_SIZE"}},
        {"SLURM_PROCID", {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}},
        {"PMIX_RANK", {NULL}},
    };

    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        struct gp_launch_rank found = {gp_number_in(launchers[i].rank),
                                       gp_number_in(launchers[i].world[0])};
        if (found.world < 0)
            found.world = gp_number_in(launchers[i].world[1]);
        if (found.rank >= 0)
            return found;
    }
    return (struct gp_launch_rank){-1, -1};
}

#endif
