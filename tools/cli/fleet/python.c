/* gpuprobe export and gpuprobe query. pyarrow and DuckDB do their work, so they are written in
 * Python (share/python). Their help is here, so that it and the man pages need no Python. */
#include "base/error.h"
#include "cli/commands.h"
#include "cli/fleet/commands.h"

#include <argp.h>
#include <errno.h>
#include <unistd.h>

enum { TABLES = 256, NO_EVENTS, AGAIN, LIST };

static error_t accept_any(int key, char *text, struct argp_state *state)
{
    (void)key, (void)text, (void)state;
    return 0;
}

static int hand_over(const struct argp *argp, const char *name, int argc, char **argv)
{
    if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, NULL))
        return GP_EXIT_BAD_INPUT;
    char *program = gp_installed_path("gpuprobe-python");
    char **words = gp_allocate((size_t)argc + 2, sizeof *words);
    memcpy(words + 1, argv, (size_t)argc * sizeof *words);
    words[0] = program;
    words[1] = (char *)name;
    execv(program, words);
    gp_error("cannot run %s: %s. `gpuprobe %s` needs that script, and Python 3.", program,
             strerror(errno), name);
    free(words);
    free(program);
    return GP_EXIT_BAD_INPUT;
}

int gp_command_export(int argc, char **argv)
{
    static const struct argp_option flags[] = {
        {"output", 'o', "FOLDER", 0, "The dataset to write, or to add to"},
        {"no-events", NO_EVENTS, 0, 0, "Write the report's tables, and not each event"},
        {"tables", TABLES, "NAME,...", 0, "Write only these tables, and `runs`"},
        {"jobs", 'j', "N", 0, "Convert N runs in parallel (default: one for each core, up to 8)"},
        {"again", AGAIN, 0, 0, "Write runs that the dataset already has"},
        {0},
    };
    static const struct argp argp = {
        flags, accept_any, "TRACE_OR_FOLDER... -o FOLDER",
        "Writes each run in these files, folders and their subfolders as Parquet.\vIt skips the "
        "runs that it has written before. If a trace cannot be read, it says so, continues, and "
        "exits with status 1. It needs the Python package pyarrow."};
    return hand_over(&argp, "export", argc, argv);
}

int gp_command_query(int argc, char **argv)
{
    static const struct argp_option flags[] = {
        {"format", 'f', "FORMAT", 0, "text (the default), csv or json"},
        {"top", 'n', "N", 0, "Rows to print (default: 20 as text, otherwise all; 0 for all)"},
        {"list", LIST, 0, 0, "List the queries that come with gpuprobe"},
        {0},
    };
    static const struct argp argp = {
        flags, accept_any, "DATASET [QUERY]",
        "Runs a query on the runs that `gpuprobe export` wrote.\vQUERY is a name from --list, a "
        ".sql file, or SQL. Without QUERY, it runs all those in --list. It needs the Python "
        "packages duckdb and pyarrow."};
    return hand_over(&argp, "query", argc, argv);
}
