#include "model/host/host_activity.h"

#include "base/text.h"

enum { MAX_DEPTH = 64 };

#define GAP "?([_ .-])"

enum gp_purpose gp_purpose_of(const char *name)
{
    static const char input[] = "@(data|input|loader|*data" GAP
                                "@(load|fetch|wait)*|*IteratorGetNext*|?(*[!a-z])@(load|next|get|"
                                "fetch|read|wait|wait" GAP "for)" GAP "@(batch|data)?([!a-z]*))";
    static const char output[] = "?(*[!a-z])@(checkpoint|ckpt|save|logging)?([!a-z]*)";
    /* Most names have none of these, and the patterns are slow. */
    static const char *const stems[] = {"data",  "input", "load", "batch",  "next",
                                        "check", "ckpt",  "save", "logging"};
    for (size_t i = 0; i < GP_COUNT(stems); i++)
        if (strcasestr(name, stems[i]) && !gp_text_starts(name, "aten::"))
            return gp_text_matches(input, name, true)    ? GP_PURPOSE_INPUT
                   : gp_text_matches(output, name, true) ? GP_PURPOSE_OUTPUT
                                                         : GP_PURPOSE_UNKNOWN;
    return GP_PURPOSE_UNKNOWN;
}

uint64_t gp_input_function_in(const struct gp_job *job, uint64_t python)
{
    GP_EACH_FRAME (frame, job->catalog, python, MAX_DEPTH) {
        if (strstr(gp_text(job, frame->file), "/torch/utils/data/") ||
            gp_purpose_of(gp_text(job, frame->function)) == GP_PURPOSE_INPUT)
            return frame->function;
    }
    return 0;
}

bool gp_is_in_multiprocessing(const struct gp_job *job, uint64_t python)
{
    GP_EACH_FRAME (frame, job->catalog, python, MAX_DEPTH) {
        const char *file = gp_text(job, frame->file);
        if (gp_text_ends(file, "/multiprocessing/queues.py"))
            return true;
    }
    return false;
}

enum gp_wait_kind gp_wait_of(const char *state)
{
    static const char *const patterns[] = {[GP_WAIT_FILE] =
                                               "@(?([pf])read*|?(f)open*|fgets|page fault)",
                                           [GP_WAIT_CHANNEL] = "@(*poll*|*select|receive|recv*)",
                                           [GP_WAIT_THREAD] = "@(futex|pthread_*|sem_*)",
                                           [GP_WAIT_SLEEP] = "*sleep",
                                           [GP_WAIT_WRITE] = "@(?([pf])write*|f*sync|fflush)"};
    for (enum gp_wait_kind wait = GP_WAIT_FILE; wait < GP_COUNT(patterns); wait++)
        if (gp_text_matches(patterns[wait], state, false))
            return wait;
    return GP_WAIT_OTHER;
}

bool gp_has_pinning_thread(const struct gp_job *job, const struct gp_process *process)
{
    GP_EACH (name, process->names)
        if (name->subject == GP_THREAD_BY_OS && !strcmp(gp_text(job, name->name), "pt_data_pin"))
            return true;
    return false;
}
