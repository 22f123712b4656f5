/* Ties each of a process's communication kernels to its batch: the NCCL calls that it carries out.
 * Those give the kernel its communicator, its kind and its bytes. Any thread. */
#ifndef GP_COMMUNICATION_BATCHES_H
#define GP_COMMUNICATION_BATCHES_H

#include "prescan/communication/collectives.h"

/* Leaves the kernels and the calls in the orders that parts.h gives. */
void gp_batches_tie(struct gp_collectives *own);

#endif
