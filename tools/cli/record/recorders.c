#include "cli/record/recorders.h"

#include "base/error.h"
#include "input/files/formats.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_MS = 10000, MAX_GENERATIONS = 64 };

/* 0 if it is not known. */
static pid_t parent_of(pid_t pid)
{
    char *path = gp_format("/proc/%d/stat", (int)pid), line[512];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(line, 1, sizeof line - 1, file) : 0;
    line[size] = '\0';
    const char *after_name = strrchr(line, ')');
    if (file)
        fclose(file);
    free(path);
    return after_name && strlen(after_name) > 4 ? (pid_t)strtol(after_name + 4, NULL, 10) : 0;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; pid && pid != ancestor && i < MAX_GENERATIONS; i++)
        pid = parent_of(pid);
    return pid == ancestor;
}

/* A link in /proc/PID/fd has the modes that the file was opened with. */
static bool is_its_trace(const char *link)
{
    struct stat file;
    return !lstat(link, &file) && file.st_mode & S_IWUSR && !stat(link, &file) &&
           S_ISREG(file.st_mode) && gp_input_content(link) == GP_RECORDING;
}

/* Returns 0, or why its descriptors cannot be listed. */
static int look_into(gp_recorders *recorders, pid_t pid)
{
    static const char prefix[] = "/memfd:" GP_MAILBOX_NAME " ";
    char *folder = gp_format("/proc/%d/fd", (int)pid);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, NULL), error = count < 0 ? errno : 0;
    struct gp_recorder found = {pid};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++) {
            char *link = gp_format("%s/%s", folder, entries[i]->d_name), target[sizeof prefix] = "";
            if (!round && !found.mailbox && readlink(link, target, sizeof prefix - 1) > 0 &&
                !strcmp(target, prefix))
                found.mailbox = link;
            else if (round && found.mailbox && !found.trace && is_its_trace(link))
                found.trace = link;
            else
                free(link);
            if (round)
                free(entries[i]);
        }
    }
    if (found.mailbox)
        *GP_ADD(*recorders) = found;
    free(entries);
    free(folder);
    return error;
}

bool gp_recorders_find(gp_recorders *recorders, pid_t pid)
{
    int error = look_into(recorders, pid);
    if (error == ENOENT)
        return gp_error("there is no process %d.", (int)pid);
    if (error)
        return gp_error("cannot reach process %d: %s. Only its owner can control it.", (int)pid,
                        strerror(error));
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
        if (other > 0 && other != pid && descends_from(other, pid))
            look_into(recorders, other);
    }
    if (all)
        closedir(all);
    return recorders->count ||
           gp_error("neither process %d nor any child of it is being recorded. Recording begins at "
                    "the first use of CUDA or NVTX, in a job started with gpuprobe.",
                    (int)pid);
}

static int converse(struct gp_recorder *recorder, struct gp_mailbox *box, enum gp_command command)
{
    box->command = command;
    uint32_t ticket = ++box->asked;
    for (int waited = 0; box->answered != ticket; waited++) {
        if (waited == PATIENCE_MS || (kill(recorder->pid, 0) && errno == ESRCH)) {
            box->command = GP_ASK_STATUS; /* or it would be carried out whenever the job goes on */
            return waited == PATIENCE_MS ? ETIME : ESRCH;
        }
        usleep(1000);
    }
    memcpy(&recorder->answer, box, sizeof *box);
    return -recorder->answer.result;
}

bool gp_recorder_ask(struct gp_recorder *recorder, enum gp_command command)
{
    int fd = open(recorder->mailbox, O_RDWR | O_CLOEXEC);
    struct gp_mailbox *box =
        fd < 0 || flock(fd, LOCK_EX)
            ? MAP_FAILED
            : mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int error = box == MAP_FAILED ? errno : converse(recorder, box, command);
    if (box != MAP_FAILED)
        munmap(box, sizeof *box);
    if (fd >= 0)
        close(fd);
    return !error || gp_error("process %d: %s.", (int)recorder->pid,
                              error == ETIME ? "its recorder does not answer; it may be suspended, "
                                               "or have stopped on a write error"
                              : error == ETIMEDOUT ? "CUPTI or the disk did not respond in time"
                                                   : strerror(error));
}

void gp_recorders_free(gp_recorders *recorders)
{
    GP_EACH (recorder, *recorders) {
        free(recorder->mailbox);
        free(recorder->trace);
    }
    free(recorders->items);
}
