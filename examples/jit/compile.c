#include "compile.h"

#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "hints.h"
#include "host.h"

/* A hint that cannot be followed draws a warning, and here it is only one variant the fewer. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *context)
{
    (void)context;
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        give_up(LLVMGetDiagInfoDescription(info));
}

static LLVMModuleRef parse(LLVMContextRef context, const struct loop *loop, unsigned form)
{
    const char *ir = loop->forms[form].ir;
    LLVMMemoryBufferRef text =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(ir, strlen(ir), loop->name);
    LLVMModuleRef module;
    char *message;

    if (LLVMParseIRInContext(context, text, &module, &message))
        give_up(message);
    if (!LLVMGetNamedFunction(module, loop->name))
        give_up("the IR has no function of the loop's name");
    for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each))
        if (each != LLVMGetNamedFunction(module, loop->name) && !LLVMIsDeclaration(each))
            LLVMSetLinkage(each, LLVMInternalLinkage);
    return module;
}

static void optimise(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();

    LLVMPassBuilderOptionsSetSLPVectorization(options, true); /* as in clang */
    if (!succeeded(LLVMRunPasses(module, "default<O3>", machine, options)))
        give_up("the optimiser failed");
    LLVMDisposePassBuilderOptions(options);
}

struct code compile(const struct loop *loop, struct variant variant)
{
    const struct host *host = host_get();
    LLVMContextRef context = LLVMContextCreate();
    struct code code = {.variant = variant};
    char *message;

    LLVMContextSetDiagnosticHandler(context, on_diagnostic, NULL);

    LLVMModuleRef module = parse(context, loop, variant.form);
    LLVMValueRef function = LLVMGetNamedFunction(module, loop->name);

    LLVMSetTarget(module, host->triple);
    LLVMSetModuleDataLayout(module, host->layout);
    if (variant.width > 0)
        hints_add(function, variant);
    optimise(module, host->machine);
    if (variant.width > 0) /* or LLVM may have unrolled it, by a factor that is not known */
        code.loop_count = machine_loops_list(function, variant, code.loops);
    if (LLVMTargetMachineEmitToMemoryBuffer(host->machine, module, LLVMObjectFile, &message,
                                            &code.object))
        give_up(message);
    code.loop_count = machine_loops_locate(code.object, code.loops, code.loop_count);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    return code;
}
