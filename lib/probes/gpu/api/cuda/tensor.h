/* The tensor cores' instructions, as matrix kernels in PTX. */
#pragma once

#include "lib/probes/gpu/api.h"

/* The forms of a compute capability, then NULL. */
const struct matrix_form *tensor_form(unsigned capability, size_t index);

/* Of a form that tensor_form() gave. Release the result with free(). */
char *tensor_print(const struct matrix_form *form, probed_error *error);
