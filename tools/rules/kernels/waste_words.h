/* What to say of the waste that was measured in a kernel. */
#ifndef GP_WASTE_WORDS_H
#define GP_WASTE_WORDS_H

#include "tables/kernels/kernels.h"

/* These are of a kernel that has some. The first is for the caller to free, and follows "it". */
char *gp_waste_evidence(const struct gp_kernel_row *row);
const char *gp_waste_advice(const struct gp_kernel_row *row);
const char *gp_waste_title(const struct gp_kernel_row *row);

/* A library's kernel cannot be edited, but other inputs can mend waste that comes of their layout.
 */
bool gp_is_librarys_kernel(const struct gp_kernel_row *row);

/* For access that is probably uncoalesced. */
const char *gp_coalesce_advice(const struct gp_kernel_row *row);

bool gp_waste_is_of_layout(const struct gp_kernel_row *row);

#endif
