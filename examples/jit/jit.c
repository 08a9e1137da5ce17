#include "jit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>

static bool succeeded(LLVMErrorRef error)
{
    if (!error)
        return true;

    char *message = LLVMGetErrorMessage(error);
    fprintf(stderr, "LLVM: %s\n", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static _Noreturn void give_up(const char *message)
{
    fprintf(stderr, "cannot compile for this machine: %s\n", message);
    exit(EXIT_FAILURE);
}

static void initialise(void)
{
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter())
        give_up("this LLVM lacks its target");
}

static LLVMTargetMachineRef host_machine(const char *triple)
{
    LLVMTargetRef target;
    char *message;

    if (LLVMGetTargetFromTriple(triple, &target, &message))
        give_up(message);

    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault,
                                LLVMRelocDefault, LLVMCodeModelJITDefault);
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return machine;
}

/* No unroller and no vectoriser: the plan has taken their decisions. */
static void optimise(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    static const char passes[] = "function(mem2reg,early-cse,simplifycfg,loop(loop-rotate),dce)";
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();

    LLVMVerifyModule(module, LLVMAbortProcessAction, NULL);
    if (!succeeded(LLVMRunPasses(module, passes, machine, options)))
        give_up("the optimiser failed");
    LLVMDisposePassBuilderOptions(options);
}

LLVMMemoryBufferRef jit_compile(const struct plan *plan, const struct polynomial *polynomial,
                                FILE *listing)
{
    initialise();

    char *triple = LLVMGetDefaultTargetTriple();
    LLVMTargetMachineRef machine = host_machine(triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kernels", context);
    LLVMMemoryBufferRef object;
    char *message;

    LLVMSetTarget(module, triple);
    LLVMSetModuleDataLayout(module, layout);
    emit_kernels(module, plan, polynomial);
    optimise(module, machine);
    if (listing) {
        char *text = LLVMPrintModuleToString(module);

        fputs(text, listing);
        LLVMDisposeMessage(text);
    }
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object))
        give_up(message);

    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeMessage(triple);
    return object;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ORC gives addresses as integers. */
static bool look_up(LLVMOrcLLJITRef orc, struct kernels *kernels)
{
    LLVMOrcExecutorAddress sum_squares, chain, array;

    if (!succeeded(LLVMOrcLLJITLookup(orc, &sum_squares, "sum_squares")) ||
        !succeeded(LLVMOrcLLJITLookup(orc, &chain, "chain")) ||
        !succeeded(LLVMOrcLLJITLookup(orc, &array, "array")))
        return false;
    *kernels = (struct kernels){(void *)sum_squares, (void *)chain, (void *)array};
    return true;
}
/* NOLINTEND(performance-no-int-to-ptr) */

bool jit_load(struct jit *jit, LLVMMemoryBufferRef object)
{
    initialise();
    if (!succeeded(LLVMOrcCreateLLJIT(&jit->orc, NULL)))
        give_up("ORC did not start");

    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit->orc);
    if (succeeded(LLVMOrcLLJITAddObjectFile(jit->orc, library, object)) &&
        look_up(jit->orc, &jit->kernels))
        return true;
    jit_unload(jit);
    return false;
}

void jit_unload(struct jit *jit)
{
    succeeded(LLVMOrcDisposeLLJIT(jit->orc));
}
