#include "base/error.h"
#include "cli/catalogue.h"
#include "cli/commands.h"
#include "cli/fleet/commands.h"

#include <argp.h>
#include <errno.h>
#include <locale.h>
#include <malloc.h>

static const struct command {
    const char *name, *help; /* one with no help is not for users */
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "record a command, and print the report when it ends", gp_command_run},
    {"dump", "report on traces; gpuprobe-dump is the same", gp_command_dump},
    {"diff", "compare two runs, and separate real changes from noise", gp_command_diff},
    {"predict", "simulate the step without tracing, and try a fix before making it",
     gp_command_predict},
    {"catalogue", "list a folder of runs on one page, with a report for each",
     gp_command_catalogue},
    {"export", "write one run or a tree of runs as Parquet", gp_command_export},
    {"query", "run SQL or a built-in query on exported runs", gp_command_query},
    {"schema", "list the columns of every table, with their types", gp_command_schema},
    {"list-runs", NULL, gp_command_list_runs},
    {"top", "show what bounds each rank of a job while it runs", gp_command_top},
    {"ctl", "start, stop or take a snapshot of the capture in a running job", gp_command_ctl},
    {"occupancy", "calculate how a launch configuration affects occupancy", gp_command_occupancy},
    {"doctor", "check that this machine can record, and say how to fix it if not",
     gp_command_doctor},
};

static void print_usage(FILE *out)
{
    fputs("Usage: gpuprobe COMMAND [OPTION...]\nSays what bounds a CUDA program, from one ordinary "
          "run.\n\n",
          out);
    for (size_t i = 0; i < GP_COUNT(commands); i++)
        if (commands[i].help)
            fprintf(out, "  %-11s %s\n", commands[i].name, commands[i].help);
    fputs("\nStart with `gpuprobe run -- ./app`. Each command has its own --help.\n", out);
}

static int dispatch(int argc, char **argv)
{
    if (!strcmp(basename(argv[0]), "gpuprobe-dump"))
        return gp_command_dump(argc, argv);
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < GP_COUNT(commands); i++) {
        static char full_name[32];
        if (strcmp(name, commands[i].name) != 0)
            continue;
        snprintf(argv[1] = full_name, sizeof full_name, "gpuprobe %s", commands[i].name);
        return commands[i].run(argc - 1, argv + 1);
    }
    if (!strcmp(name, "--version") || !strcmp(name, "-V"))
        return puts(argp_program_version) < 0;
    bool help = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    if (*name && !help)
        gp_error("there is no command \"%s\"; `gpuprobe --help` lists them.", name);
    else
        print_usage(help ? stdout : stderr);
    return help ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A decoded frame is megabytes. Given back to the system, each would be faulted in afresh. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    argp_program_version = "gpuprobe " GP_VERSION;
    argp_err_exit_status = GP_EXIT_BAD_INPUT;
    int status = dispatch(argc, argv);
    if (fflush(stdout) || ferror(stdout))
        return gp_error("cannot write the output: %s.", strerror(errno)), GP_EXIT_BAD_INPUT;
    return status;
}
