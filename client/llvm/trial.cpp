#include "client/llvm/trial.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "client/llvm/emit.h"
#include "client/llvm/frequency.h"
#include "client/llvm/pipeline.h"
#include "client/llvm/rewrite.h"

using namespace llvm;

namespace probed
{
namespace
{

/* What -O3 runs from the vectoriser on, less what changes nothing in such a loop. */
constexpr StringLiteral PASSES =
    "function(loop-vectorize,instcombine<no-verify-fixpoint>,"
    "simplifycfg<forward-switch-cond;no-keep-loops;hoist-common-insts;sink-common-insts>,"
    "slp-vectorizer,vector-combine,loop-unroll<O3>,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),simplifycfg)";

/* Hears what the vectoriser has built, and keeps a trial's messages from the user. */
struct Listener : DiagnosticHandler {
    DenseMap<const Function *, Variant> built;
    bool failed = false;

    bool isAnyRemarkEnabled() const override
    {
        return true;
    }

    bool handleDiagnostics(const DiagnosticInfo &info) override
    {
        failed |= info.getSeverity() == DS_Error;
        if (const auto *remark = dyn_cast<OptimizationRemark>(&info);
            remark &&
            (remark->getRemarkName() == "Vectorized" || remark->getRemarkName() == "Interleaved")) {
            Variant variant = {1, 1};

            for (const auto &argument : remark->getArgs()) {
                if (argument.Key == "VectorizationFactor")
                    StringRef(argument.Val).getAsInteger(10, variant.width);
                if (argument.Key == "InterleaveCount")
                    StringRef(argument.Val).getAsInteger(10, variant.interleave);
            }
            built.try_emplace(&remark->getFunction(), variant);
        }
        return true;
    }
};

void ask_target(Shape &shape, Function &function, TargetMachine &machine)
{
    AttributeList attributes = function.getAttributes();
    Type *element = Type::getIntNTy(function.getContext(), shape.narrowest_bits);

    /* The attribute is the user's own choice. Without it, LLVM goes by the CPU's name. */
    bool is_chosen = function.hasFnAttribute("prefer-vector-width");
    if (!is_chosen)
        function.addFnAttr("prefer-vector-width", "512");

    TargetTransformInfo target = machine.getTargetTransformInfo(function);
    shape.register_bits = target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
#if LLVM_VERSION_MAJOR >= 21
    shape.can_mask = target.isLegalMaskedStore(element, Align(1), 0);
#else
    shape.can_mask = target.isLegalMaskedStore(element, Align(1));
#endif
    if (is_chosen && shape.register_bits < 256) /* LLVM would join two such vectors into one */
        shape.narrowest_bits = shape.widest_bits;
    function.setAttributes(attributes);
}

/*
 * A core overlaps a chain with the code that follows, as far as its waiting instructions fit. So
 * the exposed part grows with the square of a short chain, and tends to all but `hidden` of a long
 * one.
 */
double exposed_iterations(double runs, double hidden)
{
    return runs > 0 ? runs * runs / (runs + hidden) : 0;
}

class TrialCompiler
{
  public:
    Shape shape;

    TrialCompiler(const probed_table *costs, const Candidate &loop, const Extract &code,
                  TargetMachine &target)
        : shape(loop.shape), table(costs), candidate(loop), extract(code), machine(&target)
    {
        context.setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(listener = new Listener));
        context.setDiscardValueNames(true);
        if (auto parsed = expectedToOptional(parseBitcodeFile({extract.bitcode, "trial"}, context)))
            pattern = std::move(*parsed);
        if (!pattern)
            return;
        pattern->setDataLayout(machine->createDataLayout());
        ask_target(shape, *pattern->getFunction("loop"), *machine);
    }

    /* All in one module, since setting up code generation takes as long as a variant does. */
    void run(ArrayRef<Variant> variants, std::vector<Trial> &trials)
    {
        std::unique_ptr<Module> module = CloneModule(*pattern);
        Function *original = module->getFunction("loop");
        DenseMap<const Function *, Variant> asked;

        for (Variant variant : variants)
            asked[add_copy(*original, variant)] = variant;
        original->eraseFromParent();
        listener->built.clear();
        optimise(*module);
        for (Function &function : make_early_inc_range(*module))
            if (Variant wanted = asked.lookup(&function);
                wanted.width > 1 && built(function).width != wanted.width)
                function.eraseFromParent();
        for (Emitted &code : emit(*module, *machine)) {
            Trial trial = {asked[code.function], built(*code.function), {}};

            trial.built.masked = trial.asked.masked;
            if (!listener->failed && price(code, trial))
                trials.push_back(std::move(trial));
        }
    }

  private:
    const probed_table *table;
    const Candidate &candidate;
    const Extract &extract;
    LLVMContext context;
    Listener *listener;
    std::unique_ptr<Module> pattern;
    TargetMachine *machine;

    Variant built(const Function &function) const
    {
        auto found = listener->built.find(&function);

        return found == listener->built.end() ? Variant{1, 1} : found->second;
    }

    Function *add_copy(Function &original, Variant variant) const
    {
        ValueToValueMapTy map;
        Function *copy = CloneFunction(&original, map);

        BasicBlock *entry = &copy->getEntryBlock();
        BasicBlock *latch = copy->back().getSinglePredecessor();

        if (unsigned bits = counter_bits(shape, variant); bits < 64)
            recount({entry, entry->getSingleSuccessor(), latch}, copy->getArg(0), bits);
        add_hints(*latch->getTerminator(), variant);
        add_attributes(*copy, shape, variant);
        return copy;
    }

    void optimise(Module &module)
    {
        Pipeline pipeline(machine);
        ModulePassManager passes;

        cantFail(pipeline.builder.parsePassPipeline(passes, PASSES));
        passes.run(module, pipeline.modules);
    }

    bool price(Emitted &code, Trial &trial) const
    {
        /* A masked store cannot hand its data to a load, as in the next call of the same loop. */
        double stall = trial.asked.masked && shape.reads_its_stores
                           ? chip_forwarding_failure_cycles(table) / 2
                           : 0;

        /* malloc() aligns to 16 bytes. Half a register is where the widest vectors lose most. */
        if (!chip_price(table, code.bytes.data(), code.bytes.size(),
                        std::max(16U, shape.register_bits / 16), code.blocks.data(),
                        code.blocks.size()))
            return false;

        std::vector<uint64_t> lengths = candidate.constant_length
                                            ? candidate.lengths
                                            : lengths_to_price(candidate.lengths, trial.built);
        std::vector<Frequencies> all = count_blocks(*code.function, lengths, extract.arguments);
        trial.costs.resize(lengths.back() + 1);
        for (auto [length, counts] : zip(lengths, all)) {
            double cycles = stall;
            double splits = 0;
            double waiting = 0;

            for (auto [block, source] : zip(code.blocks, code.sources)) {
                double runs = counts.blocks.lookup(source);

                if (runs > 0 && block.is_unknown)
                    return false;
                cycles += runs * block.cycles;
                splits += runs * block.split_cycles;
                waiting += exposed_iterations(runs, block.hidden_iterations) * block.chain_cycles;
                trial.relative_error = std::max(trial.relative_error, block.relative_error);
            }

            /* A loop under a mask runs at the slow end of its prediction. */
            if (trial.asked.masked && length > 2 * trial.built.width)
                cycles *= 1 + trial.relative_error;
            trial.costs[length] = {cycles + waiting, cycles + waiting + splits,
                                   static_cast<double>(counts.data_branches)};
            trial.chain_share = waiting / (cycles + waiting);
        }
        return !all.empty();
    }
};

} // namespace

Trials run_trials(const probed_table *table, const Candidate &candidate, const Extract &extract,
                  TargetMachine &machine)
{
    TrialCompiler compiler(table, candidate, extract, machine);
    Trials trials = {{}, compiler.shape};

    for (unsigned round = 0;
         round < ROUNDS && trials.shape.register_bits >= 2 * compiler.shape.widest_bits; round++) {
        std::vector<Variant> variants =
            next_variants(compiler.shape, candidate.lengths.back(), trials.each, round);

        if (!variants.empty())
            compiler.run(variants, trials.each);
    }
    return trials;
}

} // namespace probed
