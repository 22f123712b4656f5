/* Finds this process a trace file of its own, and destroys no other. Any thread. */
#ifndef GP_CLAIM_H
#define GP_CLAIM_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Puts `suffix` before the extension of `path`. Returns 0 or a negative errno. */
int gp_claim_suffix(char path[PATH_MAX], const char *suffix);

/* Returns a descriptor of an empty, locked file at `path`, or a negative errno.
 *
 * An earlier run's file is moved aside, and the newest `keep` of those stay. If the file is being
 * written, or belongs to `run`, then `path` gains our pid. */
int gp_claim_path(char path[PATH_MAX], const char *run, uint64_t keep);

/* Whether a descriptor is still that of `file`. Daemons close them all, and its number may by now
 * be one of the host's own files. */
bool gp_claim_is_still(int fd, const struct stat *file);

/* Moves a descriptor high enough to be out of the host's way, if it can. Returns where it is. */
int gp_claim_lift(int fd);

/* Opens and locks `path`, on such a descriptor. Returns it, or
 * a negative errno: -EBUSY if another process holds the lock. */
int gp_claim_open(const char *path, int flags);

#endif
