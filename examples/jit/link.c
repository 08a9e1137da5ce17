#include "link.h"

#include <llvm-c/Core.h>
#include <stddef.h>

#include "host.h"

/* The optimiser may turn a loop into a call of memset or the like. */
static bool add_libc(LLVMOrcLLJITRef orc)
{
    LLVMOrcDefinitionGeneratorRef process;

    if (!succeeded(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
            &process, LLVMOrcLLJITGetGlobalPrefix(orc), NULL, NULL)))
        return false;
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(orc), process);
    return true;
}

bool link_open(struct linked *linked, LLVMMemoryBufferRef object, const char *name)
{
    LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
        LLVMGetBufferStart(object), LLVMGetBufferSize(object), name);
    LLVMOrcExecutorAddress address;

    host_get();
    if (!succeeded(LLVMOrcCreateLLJIT(&linked->orc, NULL)) || !add_libc(linked->orc))
        give_up("ORC did not start");
    if (!succeeded(LLVMOrcLLJITAddObjectFile(linked->orc, LLVMOrcLLJITGetMainJITDylib(linked->orc),
                                             copy)) ||
        !succeeded(LLVMOrcLLJITLookup(linked->orc, &address, name))) {
        link_close(linked);
        return false;
    }
    linked->function = (loop_fn *)address; /* NOLINT(performance-no-int-to-ptr): ORC's way */
    return true;
}

void link_close(struct linked *linked)
{
    succeeded(LLVMOrcDisposeLLJIT(linked->orc));
}
