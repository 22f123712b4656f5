#include "rules/kernels/stall_notes.h"

#include "base/names/names.h"
#include "rules/finding.h"
#include "rules/kernels/kernel_signs.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_SKIPPED = 10, MOST_PROFILED = 5 };

static void explain_waits(struct gp_kernel_group *group, char **note)
{
    const char *peak = gp_useful_peak(group->typical);
    group->waits_by_design = true;
    if (group->typical->type->communicates)
        gp_append(note, "It waits for other GPUs by design, so these stalls are not a fault.");
    else if (gp_is_warp_specialised(group->typical))
        gp_append(note, "Its warps wait by design, while others fetch data or the tensor cores "
                        "work. Judge it by its throughput, and not by these stalls.");
    else if (peak)
        gp_append(note, "It runs near the peak of the %s, so these stalls are expected.", peak);
    else
        group->waits_by_design = false;
}

static void explain_lines(const struct gp_analysis *analysis, const struct gp_kernel_group *group,
                          char **note)
{
    const char *space = *note ? " " : "";
    if (group->lines.count && !group->lines.items[0].text)
        gp_append(note,
                  "%sIts source was not found, or has changed since. Put a copy of %s in the "
                  "current folder to see it.",
                  space, basename(group->lines.items[0].file));
    else if (!group->lines.count && !gp_is_warp_specialised(group->typical))
        gp_append(note, "%sIt has no line information. If it is yours, build it with %s.", space,
                  gp_rule_is_python(analysis)
                      ? "nvcc -lineinfo, CuPy's options=(\"-lineinfo\",) or Numba's lineinfo=True"
                      : "nvcc -lineinfo");
}

/* With backslashes and no quotes, so that a line can be continued anywhere. */
static void append_for_shell(char **command, const char *word, size_t length)
{
    char *escaped = gp_allocate(2 * length + 1, 1), *to = escaped;
    for (const char *at = word; at < word + length; *to++ = *at++)
        if (*at == ' ' || (ispunct((unsigned char)*at) && !strchr("_-+=.,:/@%", *at)))
            *to++ = '\\';
    gp_append(command, " %s", length ? escaped : "''");
    free(escaped);
}

static void append_program(char **command, const struct gp_job *job,
                           const struct gp_process *process)
{
    const char *program = gp_process_meta(job, process, "command"),
               *sizes = gp_process_meta(job, process, "argument_sizes");
    /* No backslash can keep a line break or a tab in an argument. */
    if (!program || strpbrk(program, "\n\t")) {
        gp_append(command, " YOUR_PROGRAM");
        return;
    }
    for (char *rest; *program; program += *program != 0) {
        size_t length = sizes ? strnlen(program, strtoul(sizes, &rest, 10)) : strcspn(program, " ");
        sizes = sizes && *rest ? rest : NULL;
        append_for_shell(command, program, length);
        program += length;
    }
}

/* Nsight Compute runs a kernel many times by itself, and a collective would then never end. */
static char *ncu_command(const struct gp_job *job, const struct gp_kernel_group *group)
{
    const struct gp_kernel_row *row = group->typical;
    const char *name = gp_text(job, row->shape.name);
    if (row->type->communicates || !*name)
        return NULL;
    /* Other profilers may keep only the demangled name, which Nsight Compute spells otherwise. */
    char *bare = strpbrk(name, "<( ") ? gp_name_bare(group->short_name) : NULL,
         *command =
             gp_format("ncu --set full --import-source yes --kernel-name-base %s --kernel-name",
                       bare ? "function" : "mangled");
    append_for_shell(&command, bare ? bare : name, strlen(bare ? bare : name));
    free(bare);
    gp_append(&command, " --launch-skip %" PRIu64 " --launch-count %" PRIu64 " -f -o kernel",
              GP_MIN(group->count / job->processes.count / 2, MOST_SKIPPED),
              GP_MIN(group->shapes, MOST_PROFILED));
    append_program(&command, job, row->counters->gpu->process);
    return command;
}

/* NULL if the trace has PC samples, however few. */
static char *why_no_stalls(const struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    if (GP_ROWS_OF(&analysis->tables, gp_pc_sum).count)
        return NULL;
    const struct gp_process *process = analysis->kernels.items[0]->counters->gpu->process;
    const char *refusal = gp_process_notice(job, process, "stalls-refused"),
               *counters = gp_process_notice(job, process, "counters"),
               *why = gp_process_notice(job, process, "stalls");
    if (refusal)
        return gp_format("In this run, %s", refusal);
    if (counters && why && !strstr(why, "GPUPROBE_"))
        return gp_format("Stalls were not sampled, because they need the counters: %s", counters);
    return why ? gp_format("Stalls were not sampled: %s", why)
               : gp_format(
                     "This trace has no PC samples. `gpuprobe run --stalls on` records them.");
}

void gp_stall_notes_add(struct gp_analysis *analysis)
{
    if (!analysis->kernels.count)
        return;
    const char *why = gp_pool_keep(&analysis->pool, why_no_stalls(analysis));
    GP_EACH (each, analysis->kernel_groups) {
        struct gp_kernel_group *group = *each;
        char *note = NULL;
        if (group->stalls.count) {
            explain_waits(group, &note);
            explain_lines(analysis, group, &note);
        } else if (!why) {
            note = gp_format("It has too few PC samples.");
        }
        group->stall_note = why ? why : gp_pool_keep(&analysis->pool, note);
        group->ncu_command = gp_pool_keep(&analysis->pool, ncu_command(analysis->job, group));
    }
}
