/* Changes to the host's environment that are safe while its other threads read it. */
#ifndef GP_ENVIRONMENT_H
#define GP_ENVIRONMENT_H

/* Sets a variable unless it has a value, which may be another profiler's. */
void gp_environment_offer(const char *name, const char *value);

#endif
