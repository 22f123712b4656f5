/* What a user types for the reader. The lines are GPUPROBE_COMMUNICATION, the two settings of slow
 * steps, and then flags of `gpuprobe predict`. That reads trace.zst, in the current folder. */
#include "base/names/communication_kernels.h"
#include "cli/commands.h"
#include "cli/slow_steps/keeper.h"

#include <locale.h>

enum { MOST_FLAGS = 8, LONGEST = 1000 };

/* argp ends the process if it meets an unknown flag, or a value that is missing or not wanted. */
static bool is_flag(const char *line)
{
    static const char *const flags[] = {
        "--kernel=", "--operator=",    "--module=",       "--family=", "--no-sync=",
        "--host=",   "--network=",     "--gpu=",          "--fix=",    "--phase=",
        "--from=",   "--to=",          "--format=",       "--graph",   "--no-sync",
        "--pinned",  "--no-straggler", "--overlap-copies"};
    for (size_t i = 0; i < GP_COUNT(flags); i++)
        if (!strncmp(line, flags[i], strlen(flags[i]) + !strchr(flags[i], '=')))
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not setenv, which keeps every value that it has been given. */
    static char variable[LONGEST + 64];
    setlocale(LC_CTYPE, "C.UTF-8");
    char *text = strndup((const char *)data, GP_MIN(size, LONGEST)), *rest = text;
    snprintf(variable, sizeof variable, GP_COMMUNICATION_VARIABLE "=%s", strsep(&rest, "\n"));
    putenv(variable);

    const char *factor = strsep(&rest, "\n"), *most = strsep(&rest, "\n");
    struct gp_keep_rule rule;
    if (gp_keep_rule_parse(&rule, factor, most) && rule.factor != 0 && !(rule.factor > 1))
        abort();

    char *arguments[MOST_FLAGS + 2] = {"predict"};
    int count = 1;
    for (char *line; count <= MOST_FLAGS && (line = strsep(&rest, "\n"));)
        if (is_flag(line))
            arguments[count++] = line;
    gp_command_predict(count, arguments);
    free(text);
    return 0;
}
