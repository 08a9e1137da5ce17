/*
 * libprobed-llvm: LLVM's -O3, with each loop vectorised as suits this chip.
 *
 *     probed_llvm *tuner = probed_llvm_open(NULL, NULL);
 *     probed_llvm_optimize(tuner, module, NULL, NULL);
 *
 * Every function accepts a NULL tuner, and then leaves the choices to LLVM. So a JIT needs no
 * second code path for a machine without probed. The library sets none of LLVM's global options.
 */
#ifndef PROBED_LLVM_H
#define PROBED_LLVM_H

#include <llvm-c/Orc.h>

#include "probed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It holds this chip's instruction table. Any number of threads may use one at once. */
typedef struct probed_llvm probed_llvm;

/* In a loop's `!llvm.loop` metadata, !{!"probed.loop.length", i64 100} gives its expected length.
 */
#define PROBED_LLVM_LENGTH "probed.loop.length"

/* Set `size` to sizeof(probed_llvm_options). Any other field may be 0. */
typedef struct {
    size_t size;
    uint64_t length; /* the expected trip count of each loop that has none of its own */

    /* Is told of each loop that is changed, or why none can be. */
    void (*remark)(const char *function, const char *text, void *context);

    /*
     * To have the best few variants timed, name a function, and give code that calls a compiled
     * copy of it on typical input. Each copy has its own global variables, with no constructors
     * run. If it cannot be linked against the process's symbols, the predictions decide, and a
     * remark says so.
     */
    const char *timed_function;
    void (*call)(void (*function)(void), void *context);
    double deadline_ms; /* for that timing; 20 by default */

    void *context;
} probed_llvm_options;

/* Returns NULL if there is no table for this CPU. Both arguments may be NULL. */
PROBED_API probed_llvm *probed_llvm_open(const probed_options *options, probed_error *error);
PROBED_API void probed_llvm_close(probed_llvm *tuner);

/*
 * Optimises the module for this CPU, in place of "default<O3>". After a failure the module is as it
 * was. The last two arguments may be NULL.
 */
PROBED_API bool probed_llvm_optimize(const probed_llvm *tuner, LLVMModuleRef module,
                                     const probed_llvm_options *options, probed_error *error);

/* The same for LLVMOrcIRTransformLayerSetTransform(), with the tuner as its context. */
PROBED_API LLVMErrorRef probed_llvm_transform(void *tuner, LLVMOrcThreadSafeModuleRef *module,
                                              LLVMOrcMaterializationResponsibilityRef symbols);

#ifdef __cplusplus
}
#endif

#endif
