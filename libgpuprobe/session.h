/* The life of one process's recording: start, fork and exit. Any thread. */
#ifndef GP_SESSION_H
#define GP_SESSION_H

#include <stdbool.h>

/* Notes what may change before recording starts. Makes no thread and no file. */
void gp_session_prepare(void);

/* Starts recording unless that has been tried. Returns whether the process is being recorded. */
bool gp_session_start(void);

/* Starts recording, and adds the sources that need CUDA. Called from inside cuInit. */
void gp_session_attach_cuda(void);

#endif
