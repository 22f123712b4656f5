/* What the recorder does on the host's threads, as they enter and leave CUDA's calls. */
#ifndef GP_CALLBACKS_H
#define GP_CALLBACKS_H

#include "sources/cupti/api.h"

/* Before CUPTI is attached. If that is `late`, the calls are recorded here and not by CUPTI. */
void gp_callbacks_begin(bool late);

/* For the runtime's and the driver's domains. */
enum gp_call_outcome { GP_CALL_DONE, GP_CALL_FAULTED, GP_CALL_CANNOT_TRACE };
enum gp_call_outcome gp_callbacks_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                       const CUpti_CallbackData *call);

/* As a capture stops. Returns whether a graph was replayed in it. */
bool gp_callbacks_note_stop(void);

#endif
