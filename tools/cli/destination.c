#include "cli/destination.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool gp_destination_open(struct gp_destination *destination, const char *path)
{
    *destination = (struct gp_destination){stdout};
    if (!path || !strcmp(path, "-"))
        return true;
    struct stat file;
    if (stat(path, &file) || S_ISREG(file.st_mode)) {
        char *target = realpath(path, NULL); /* so that a link keeps pointing at the result */
        destination->path = target ? target : gp_format("%s", path);
        destination->partial = gp_format("%s.%d.partial", destination->path, (int)getpid());
    }
    if ((destination->out = fopen(destination->partial ? destination->partial : path, "we")))
        return true;
    gp_error("cannot write %s: %s.", path, strerror(errno));
    free(destination->path);
    free(destination->partial);
    return false;
}

bool gp_destination_close(struct gp_destination *destination, bool keep)
{
    if (destination->out == stdout)
        return keep;
    bool written = !ferror(destination->out);
    written &= !fclose(destination->out);
    if (keep &&
        (!written || (destination->partial && rename(destination->partial, destination->path))))
        keep = gp_error("cannot write %s: %s.",
                        destination->path ? destination->path : "the output", strerror(errno));
    if (!keep && destination->partial)
        unlink(destination->partial);
    free(destination->path);
    free(destination->partial);
    return keep;
}
