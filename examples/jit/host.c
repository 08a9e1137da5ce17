#include "host.h"

#include <llvm-c/Support.h>
#include <stdio.h>
#include <stdlib.h>

bool succeeded(LLVMErrorRef error)
{
    if (!error)
        return true;

    char *message = LLVMGetErrorMessage(error);
    fprintf(stderr, "LLVM: %s\n", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

void give_up(const char *message)
{
    fprintf(stderr, "cannot compile: %s\n", message);
    exit(EXIT_FAILURE);
}

const struct host *host_get(void)
{
    /* Otherwise a width hint would license LLVM to reorder a sum that the IR wants in order. */
    static const char *const options[] = {"jit", "-hints-allow-reordering=false"};
    static struct host host;
    LLVMTargetRef target;
    char *message;

    if (host.machine)
        return &host;
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter() ||
        LLVMInitializeNativeDisassembler())
        give_up("this LLVM lacks this machine's target");
    LLVMParseCommandLineOptions(2, options, NULL);
    host.triple = LLVMGetDefaultTargetTriple();
    host.cpu = LLVMGetHostCPUName();
    host.features = LLVMGetHostCPUFeatures();
    if (LLVMGetTargetFromTriple(host.triple, &target, &message))
        give_up(message);
    host.machine =
        LLVMCreateTargetMachine(target, host.triple, host.cpu, host.features,
                                LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelSmall);
    host.layout = LLVMCreateTargetDataLayout(host.machine);
    return &host;
}
