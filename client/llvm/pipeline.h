/* A pass builder with its analyses. */
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>

namespace probed
{

class Pipeline
{
    llvm::OptNoneInstrumentation unoptimised{false};
    llvm::PassInstrumentationCallbacks callbacks;
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager graphs;

  public:
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder;

    explicit Pipeline(llvm::TargetMachine *machine)
        : builder(machine, as_in_clang(), std::nullopt, &callbacks)
    {
        unoptimised.registerCallbacks(callbacks);
        builder.registerModuleAnalyses(modules);
        builder.registerCGSCCAnalyses(graphs);
        builder.registerFunctionAnalyses(functions);
        builder.registerLoopAnalyses(loops);
        builder.crossRegisterProxies(loops, functions, graphs, modules);
    }

  private:
    static llvm::PipelineTuningOptions as_in_clang()
    {
        llvm::PipelineTuningOptions options;

        options.SLPVectorization = true;
        return options;
    }
};

} // namespace probed
