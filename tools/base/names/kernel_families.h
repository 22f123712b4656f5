/* What kind of work a kernel does, as far as its name tells. Any thread. */
#ifndef GP_KERNEL_FAMILIES_H
#define GP_KERNEL_FAMILIES_H

enum gp_family {
    GP_FAMILY_OTHER, /* also any kernel whose name does not tell */
    GP_FAMILY_MATRIX_PRODUCT,
    GP_FAMILY_CONVOLUTION,
    GP_FAMILY_ATTENTION,
    GP_FAMILY_NORMALISATION, /* softmax too */
    GP_FAMILY_ELEMENTWISE,
    GP_FAMILY_CAST_OR_COPY,
    GP_FAMILY_REDUCTION, /* scans and pooling too */
    GP_FAMILY_OPTIMIZER, /* and the multi-tensor kernels that PyTorch builds its optimizers from */
    GP_FAMILY_COMMUNICATION,
    GP_FAMILY_COUNT
};

extern const char *const gp_family_names[GP_FAMILY_COUNT];

/* The name may be mangled. This takes tens of microseconds, so ask once for each name. */
enum gp_family gp_kernel_family(const char *name);

#endif
