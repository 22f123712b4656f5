#include "sources/host/metadata.h"

#include "settings.h"
#include "store/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MAX_COMMAND = 4096 };

/* The environment holds secrets, so only these few variables are recorded. */
static const char *const variables[] = {
    "LOCAL_RANK",          "GROUP_RANK",      "OMPI_COMM_WORLD_LOCAL_RANK",
    "SLURM_LOCALID",       "SLURM_NODEID",    "SLURM_NNODES",
    "SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS", "MKL_NUM_THREADS",
};

static void post_text(const char *key, const char *value)
{
    if (value && *value)
        gp_post(GP_KIND_meta, &(struct gp_meta){GP_POSTED(key), GP_POSTED(value)});
}

/* The command's arguments are joined by spaces. This says where those are, if others are inside. */
static void record_argument_sizes(const char *arguments, size_t length)
{
    static char sizes[2 * MAX_COMMAND];
    if (!memchr(arguments, ' ', length) && !memmem(arguments, length, "\0", 2))
        return;
    char *end = sizes;
    for (const char *at = arguments; at < arguments + length; at += strlen(at) + 1)
        end += sprintf(end, at == arguments ? "%zu" : " %zu", strlen(at));
    post_text("argument_sizes", sizes);
}

static void record_command(void)
{
    static char command[MAX_COMMAND];
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    size_t length = fread(command, 1, sizeof command - 1, file);
    fclose(file);
    command[length] = '\0';
    record_argument_sizes(command, length);
    for (size_t i = 0; i + 1 < length; i++)
        if (!command[i])
            command[i] = ' ';
    post_text("command", command);
}

static void record_processor(void)
{
    gp_post_meta("cores", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256], model[256] = "";
    for (int i = 0; i < 16 && !*model && fgets(line, sizeof line, file); i++)
        sscanf(line, "model name : %255[^\n]", model);
    fclose(file);
    post_text("cpu", model);
}

void gp_metadata_record(struct gp_launch_rank rank)
{
    struct utsname system;
    uname(&system);
    post_text("gpuprobe", GP_VERSION);
    post_text("host", system.nodename);
    gp_post_meta("system", "%s %s %s", system.sysname, system.release, system.machine);
    gp_post_meta("parent", "%d", (int)getppid());
    record_command();
    record_processor();
    post_text("labels", gp_settings.labels);
    /* The recorder does nothing with these. They are for a follower. */
    post_text("keep_slow", gp_settings.keep_slow);
    post_text("keep_slow_count", *gp_settings.keep_slow ? gp_settings.keep_slow_count : NULL);
    const char *commit = *gp_settings.commit ? gp_settings.commit : getenv("GITHUB_SHA");
    post_text("commit", commit ? commit : getenv("CI_COMMIT_SHA"));
    if (rank.rank >= 0)
        gp_post_meta("rank", "%ld", rank.rank);
    if (rank.world > 0)
        gp_post_meta("world_size", "%ld", rank.world);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        post_text(variables[i], getenv(variables[i]));
}

bool gp_process_is_forked(void)
{
    enum { FORKED_BUT_NOT_EXECUTED = 0x40, FLAGS_FIELD = 7 }; /* counting from the name's end */
    char line[512];
    FILE *file = fopen("/proc/self/stat", "re");
    const char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    for (int i = 0; at && i < FLAGS_FIELD; i++)
        at = strchr(at + 1, ' ');
    return at && strtoul(at, NULL, 10) & FORKED_BUT_NOT_EXECUTED;
}
