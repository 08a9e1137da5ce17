/* libprobed-llvm: the way in for a JIT. */
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cstring>

#include "client/llvm/pass.h"
#include "client/llvm/pipeline.h"
#include "probed_llvm.h"

using namespace llvm;

struct probed_llvm {
    std::unique_ptr<probed_table, void (*)(probed_table *)> table;
};

namespace probed
{
namespace
{

constexpr unsigned TIMED_RANKS[] = {RANK_OWN, 1, 2, 3};
constexpr double DEADLINE_DEFAULT_MS = 20;

Error refuse(const Twine &message)
{
    return createStringError(inconvertibleErrorCode(), message);
}

Expected<orc::JITTargetMachineBuilder> describe_host()
{
    static const bool is_missing = InitializeNativeTarget() || InitializeNativeTargetAsmPrinter() ||
                                   InitializeNativeTargetAsmParser();

    if (is_missing)
        return refuse("this LLVM lacks this machine's target");
    return orc::JITTargetMachineBuilder::detectHost();
}

/* Code generation would end the process on any of these. */
Error check_target(const Module &module, const TargetMachine &machine)
{
    const Triple &triple = Triple(module.getTargetTriple());
    const Triple &host = machine.getTargetTriple();
    std::string prefix = ("llvm." + Triple::getArchTypePrefix(host.getArch()) + ".").str();

    if (!triple.str().empty() && (triple.getArch() != host.getArch() || triple.isX32() ||
                                  triple.getObjectFormat() != host.getObjectFormat()))
        return refuse("the module is for " + triple.str() + ", and not for this machine");
    if (!module.getDataLayoutStr().empty() &&
        !machine.isCompatibleDataLayout(module.getDataLayout()))
        return refuse("the module's data layout is not this machine's, which is " +
                      machine.createDataLayout().getStringRepresentation());
    for (const Function &function : module)
        if (function.isTargetIntrinsic() && !function.use_empty() &&
            !function.getName().starts_with(prefix))
            return refuse("the module calls " + function.getName() + ", which this machine lacks");
    return Error::success();
}

Error check(const Module &module, const TargetMachine &machine, const probed_llvm_options &options)
{
    const Function *timed =
        options.timed_function ? module.getFunction(options.timed_function) : nullptr;
    std::string message;
    raw_string_ostream stream(message);

    if (verifyModule(module, &stream))
        return refuse("the module is not valid: " + StringRef(message).split('\n').first);
    if (Error error = check_target(module, machine))
        return error;
    if (!options.timed_function != !options.call)
        return refuse("timing needs both timed_function and call");
    if (options.timed_function && (!timed || timed->isDeclaration() || timed->hasLocalLinkage()))
        return refuse(Twine("the module exports no function \"") + options.timed_function + "\"");
    return Error::success();
}

void optimise(Module &module, TargetMachine &machine, const std::shared_ptr<Session> &session)
{
    Pipeline pipeline(&machine);

#if LLVM_VERSION_MAJOR >= 21
    module.setTargetTriple(machine.getTargetTriple());
#else
    module.setTargetTriple(machine.getTargetTriple().str());
#endif
    if (module.getDataLayoutStr().empty())
        module.setDataLayout(machine.createDataLayout());
    for (Function &function : module) {
        if (function.isDeclaration() || function.hasFnAttribute("target-cpu"))
            continue;
        function.addFnAttr("target-cpu", machine.getTargetCPU());
        if (!function.hasFnAttribute("target-features"))
            function.addFnAttr("target-features", machine.getTargetFeatureString());
    }
    pipeline.builder.registerVectorizerStartEPCallback(
        [&](FunctionPassManager &passes, OptimizationLevel) {
            passes.addPass(TuneLoops(session));
        });
    pipeline.builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3)
        .run(module, pipeline.modules);
}

struct Timed {
    const probed_llvm_options *options;
    void (*function)();
};

Expected<void (*)()> link_copy(orc::LLJIT &jit, const Module &module, TargetMachine &machine,
                               const std::shared_ptr<Session> &session)
{
    std::unique_ptr<Module> copy = CloneModule(module);

    optimise(*copy, machine, session);

    auto object = orc::SimpleCompiler(machine)(*copy);
    if (!object)
        return object.takeError();

    auto library = jit.createJITDylib(std::to_string(session->rank));
    if (!library)
        return library.takeError();
    if (Error error = jit.addObjectFile(*library, std::move(*object)))
        return error;

    auto address = jit.lookup(*library, session->ranked_function);
    if (!address)
        return address.takeError();
    return address->toPtr<void()>();
}

Expected<size_t> pick_fastest(ArrayRef<probed_candidate> candidates, double deadline_ms)
{
    probed_error error;
    probed_choice choice;
    std::vector<probed_timing> timings(candidates.size());
    std::unique_ptr<probed_timer, void (*)(probed_timer *)> timer(
        probed_timer_open(nullptr, &error), probed_timer_close);

    if (!timer ||
        !probed_time_each(timer.get(), candidates.data(), candidates.size(), deadline_ms,
                          timings.data(), sizeof(probed_timing), &choice, sizeof choice, &error))
        return refuse(error.message);
    return choice.index;
}

/* Sets the session's rank to that of the fastest. */
Error time_variants(const Module &module, TargetMachine &machine,
                    const probed_llvm_options &options, const std::shared_ptr<Session> &session)
{
    std::array<Timed, std::size(TIMED_RANKS)> timed;
    std::vector<probed_candidate> candidates;
    std::string cause;
    auto jit = orc::LLJITBuilder().create();

    if (!jit)
        return jit.takeError();
    (*jit)->getExecutionSession().setErrorReporter(
        [&](Error error) { cause = toString(std::move(error)); });
    session->ranked_function = options.timed_function;
    for (auto [rank, each] : zip(TIMED_RANKS, timed)) {
        session->rank = rank;

        auto function = link_copy(**jit, module, machine, session);
        if (!function) {
            std::string failure = toString(function.takeError());

            return refuse("cannot link a copy to time: " + (cause.empty() ? failure : cause));
        }
        each = {&options, *function};
        candidates.push_back({[](void *context) {
                                  const auto *own = static_cast<Timed *>(context);

                                  own->options->call(own->function, own->options->context);
                              },
                              &each});
    }

    auto fastest = pick_fastest(candidates, options.deadline_ms > 0 ? options.deadline_ms
                                                                    : DEADLINE_DEFAULT_MS);
    if (fastest)
        session->rank = TIMED_RANKS[*fastest];
    return fastest.takeError();
}

Error run(const probed_llvm *tuner, Module &module, const probed_llvm_options &options)
{
    auto session = std::make_shared<Session>();
    auto host = describe_host();
    if (!host)
        return host.takeError();

    auto machine = host->setRelocationModel(Reloc::PIC_)
                       .setCodeGenOptLevel(CodeGenOptLevel::Aggressive)
                       .createTargetMachine();
    if (!machine)
        return machine.takeError();
    if (Error error = check(module, **machine, options))
        return error;
    session->length = options.length;
    session->open_table = [tuner](probed_error *error) {
        *error = {PROBED_ERROR_UNAVAILABLE, "there is no instruction table"};
        return tuner ? tuner->table.get() : nullptr;
    };

    /* What succeeds on a machine without probed must not fail on one with it. */
    if (tuner && options.timed_function) {
        if (Error error = time_variants(module, **machine, options, session)) {
            std::string text = "the variants are not timed: " + toString(std::move(error));

            session->rank = 0;
            if (options.remark)
                options.remark(options.timed_function, text.c_str(), options.context);
        }
    }
    if (options.remark)
        session->remark = [&](const Function &function, const std::string &text) {
            options.remark(function.getName().str().c_str(), text.c_str(), options.context);
        };
    session->has_said_why = false;
    optimise(module, **machine, session);
    return Error::success();
}

} // namespace
} // namespace probed

probed_llvm *probed_llvm_open(const probed_options *options, probed_error *error)
{
    probed_table *table = chip_open(options, error);

    return table ? new probed_llvm{{table, probed_table_close}} : nullptr;
}

void probed_llvm_close(probed_llvm *tuner)
{
    delete tuner;
}

bool probed_llvm_optimize(const probed_llvm *tuner, LLVMModuleRef module,
                          const probed_llvm_options *options, probed_error *error)
{
    probed_llvm_options complete = {};

    if (options)
        std::memcpy(&complete, options,
                    options->size ? std::min(options->size, sizeof complete) : sizeof complete);

    Error failure = module ? probed::run(tuner, *unwrap(module), complete)
                           : probed::refuse("the module is NULL");
    bool ok = !failure;
    std::string message = toString(std::move(failure));
    if (error) {
        error->code = ok ? 0 : PROBED_ERROR_BAD_PARAMS;
        snprintf(error->message, sizeof error->message, "%s", message.c_str());
    }
    return ok;
}

LLVMErrorRef probed_llvm_transform(void *tuner, LLVMOrcThreadSafeModuleRef *module,
                                   LLVMOrcMaterializationResponsibilityRef /* symbols */)
{
    auto optimise = [](void *context, LLVMModuleRef own) {
        return wrap(probed::run(static_cast<probed_llvm *>(context), *unwrap(own), {}));
    };
    LLVMErrorRef error = LLVMOrcThreadSafeModuleWithModuleDo(*module, optimise, tuner);

    /* ORC expects a transform that fails to have taken the module. */
    if (error)
        LLVMOrcDisposeThreadSafeModule(std::exchange(*module, nullptr));
    return error;
}
