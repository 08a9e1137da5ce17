/* The way in for clang's -fpass-plugin and opt's -load-pass-plugin. */
#include <llvm/Config/llvm-config.h>
#include <llvm/Passes/PassBuilder.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "client/llvm/pass.h"

using namespace llvm;

namespace
{

probed::TuneLoops make_pass()
{
    auto session = std::make_shared<probed::Session>();

    session->open_table = [table = std::shared_ptr<probed_table>()](probed_error *error) mutable {
        table.reset(chip_open(nullptr, error), probed_table_close);
        return table.get();
    };
    return probed::TuneLoops(session);
}

/* A plugin is not told of -O1 or -fno-vectorize, but they show in the builder's pipeline. */
bool vectorises(PassBuilder &builder, OptimizationLevel level)
{
    static thread_local bool is_asking;
    std::string text;
    raw_string_ostream stream(text);

    if (is_asking || level.getSpeedupLevel() == 0)
        return false;
    is_asking = true;
    builder.buildPerModuleDefaultPipeline(level).printPipeline(stream,
                                                               [](StringRef name) { return name; });
    is_asking = false;
    return StringRef(text).contains("no-vectorize-forced-only");
}

void register_pass(PassBuilder &builder)
{
    builder.registerVectorizerStartEPCallback(
        [&builder](FunctionPassManager &passes, OptimizationLevel level) {
            if (vectorises(builder, level))
                passes.addPass(make_pass());
        });
    builder.registerPipelineParsingCallback(
        [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name == "probed")
                passes.addPass(make_pass());
            return name == "probed";
        });
}

} // namespace

extern "C" PROBED_API PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    PassPluginLibraryInfo info = {};

    info.APIVersion = LLVM_PLUGIN_API_VERSION;
    info.PluginName = "probed";
    info.PluginVersion = PROBED_VERSION;
    info.RegisterPassBuilderCallbacks = register_pass;
    return info;
}
