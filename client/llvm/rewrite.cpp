#include "client/llvm/rewrite.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace probed
{
namespace
{

MDNode *hint(LLVMContext &context, StringRef name, unsigned bits, unsigned value)
{
    return MDNode::get(context,
                       {MDString::get(context, name), ConstantAsMetadata::get(ConstantInt::get(
                                                          Type::getIntNTy(context, bits), value))});
}

SCEVExpander make_expander(ScalarEvolution &evolution)
{
#if LLVM_VERSION_MAJOR >= 22
    return SCEVExpander(evolution, "probed");
#else
    return SCEVExpander(evolution, evolution.getDataLayout(), "probed");
#endif
}

/* In the iteration with that index, if it is a 64-bit counter or a pointer with a constant step. */
Value *compute_counter(IRBuilder<> &builder, PHINode &phi, const Outline &loop, Value *index)
{
    auto *next = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.latch));
    Value *start = phi.getIncomingValueForBlock(loop.preheader);
    auto *pointer = dyn_cast_or_null<GetElementPtrInst>(next);
    APInt step(64, 0);

    if (!next || next->getNumOperands() != 2 || next->getOperand(0) != &phi ||
        !isa<ConstantInt>(next->getOperand(1)))
        return nullptr;
    if (next->getOpcode() == Instruction::Add && phi.getType()->isIntegerTy(64))
        step = cast<ConstantInt>(next->getOperand(1))->getValue();
    else if (pointer && pointer->getDataLayout().getIndexTypeSizeInBits(pointer->getType()) == 64)
        pointer->accumulateConstantOffset(pointer->getDataLayout(), step);
    if (step.isZero() || !step.isSignedIntN(32))
        return nullptr;

    Value *distance = builder.CreateNSWMul(index, builder.getInt(step));
    return pointer ? builder.CreateGEP(builder.getInt8Ty(), start, distance)
                   : builder.CreateAdd(start, distance);
}

Outline outline(const Loop &loop)
{
    return {loop.getLoopPreheader(), loop.getHeader(), loop.getLoopLatch()};
}

/*
 * LLVM shuffles bytes with AMD's insertq and extrq. They have no AVX form, so after wide vectors
 * they stall for hundreds of cycles. A trial need not show them, since unrolling can bring them.
 */
void avoid_sse4a(Function &function)
{
    StringRef features = function.getFnAttribute("target-features").getValueAsString();
    auto is_sse4a = [](const Function &each) {
        return each.getName().starts_with("llvm.x86.sse4a.");
    };

    if (features.contains("+sse4a") && !features.ends_with("-sse4a") &&
        none_of(function.getParent()->functions(), is_sse4a))
        function.addFnAttr("target-features", (features + ",-sse4a").str());
}

class Splitter
{
  public:
    Splitter(Loop &loop, LoopInfo &all, DominatorTree &tree, ScalarEvolution &scalars)
        : longer(loop), loops(all), dominators(tree), evolution(scalars),
          test(loop.getLoopPreheader()), exit(loop.getExitBlock()), builder(test->getTerminator())
    {
    }

    /* Returns the version for short loops. */
    Loop &split_by_count(uint64_t threshold, uint64_t step, unsigned bits)
    {
        const SCEV *backedges = evolution.getNoopOrZeroExtend(
            evolution.getBackedgeTakenCount(&longer), builder.getInt64Ty());

        /* Frozen, so that LLVM learns no bound, which would make it build other code than in a
         * trial. */
        count = builder.CreateFreeze(builder.CreateAdd(expand(backedges), builder.getInt64(1)));

        Value *is_short =
            builder.CreateICmpULT(builder.CreateFreeze(count), builder.getInt64(threshold));
        Value *done = step > 1 ? builder.CreateAnd(count, -step) : nullptr;
        Value *rest = step > 1 ? builder.CreateAnd(count, step - 1) : nullptr;
        SmallVector<Value *> resumed = step > 1 ? find_resumed(done) : SmallVector<Value *>();

        copy(is_short);
        if (step > 1) {
            count = hand_over(resumed, rest);
            recount(outline(longer), done, 64);
        }
        if (step > 1 || bits < 64)
            recount(outline(*other), count, bits);
        return finish();
    }

    /* Returns the version for aligned arrays. */
    Loop &split_by_alignment(unsigned width, unsigned register_bytes)
    {
        SmallPtrSet<const SCEV *, 8> bases;
        Value *offsets = builder.getInt64(0);

        for (const SCEVAddRecExpr *walk : find_walks()) {
            uint64_t bytes = PowerOf2Ceil(width * cast<SCEVConstant>(walk->getOperand(1))
                                                      ->getAPInt()
                                                      .getLimitedValue(register_bytes));

            if (bases.insert(evolution.getPointerBase(walk)).second)
                offsets = builder.CreateOr(
                    builder.CreateAnd(
                        builder.CreatePtrToInt(expand(walk->getStart()), builder.getInt64Ty()),
                        std::min<uint64_t>(bytes, register_bytes) - 1),
                    offsets);
        }
        copy(builder.CreateIsNull(builder.CreateFreeze(offsets)));
        return finish();
    }

  private:
    Loop &longer;
    LoopInfo &loops;
    DominatorTree &dominators;
    ScalarEvolution &evolution;
    BasicBlock *test, *exit;
    IRBuilder<> builder;
    Loop *other = nullptr;
    Value *count = nullptr;
    ValueToValueMapTy map;

    Value *expand(const SCEV *value)
    {
        return make_expander(evolution).expandCodeFor(value, value->getType(),
                                                      test->getTerminator());
    }

    /* The addresses that go up by a constant. */
    SmallVector<const SCEVAddRecExpr *> find_walks()
    {
        SmallVector<const SCEVAddRecExpr *> walks;

        for (BasicBlock *block : longer.blocks()) {
            for (Instruction &instruction : *block) {
                Value *pointer = getLoadStorePointerOperand(&instruction);
                const auto *walk =
                    pointer ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer)) : nullptr;

                if (walk && walk->getLoop() == &longer && isa<SCEVConstant>(walk->getOperand(1)) &&
                    evolution.isKnownPositive(walk->getOperand(1)) &&
                    make_expander(evolution).isSafeToExpandAt(walk->getStart(),
                                                              test->getTerminator()))
                    walks.push_back(walk);
            }
        }
        return walks;
    }

    Loop &finish()
    {
        dominators.recalculate(*test->getParent());
        for (Loop *version : {&longer, other}) {
            formDedicatedExitBlocks(version, &dominators, &loops, nullptr, false);
            formLCSSA(*version, dominators, &loops, nullptr);
        }
        evolution.forgetAllLoops();
        evolution.forgetBlockAndLoopDispositions();
        return *other;
    }

    /* What each phi holds after so many iterations. A counter's need not wait for the loop. */
    SmallVector<Value *> find_resumed(Value *done)
    {
        SmallVector<Value *> values;

        for (PHINode &phi : longer.getHeader()->phis()) {
            Value *counter = compute_counter(builder, phi, outline(longer), done);

            values.push_back(counter ? counter
                                     : phi.getIncomingValueForBlock(longer.getLoopLatch()));
        }
        return values;
    }

    void copy(Value *takes_other)
    {
        BasicBlock *preheader = SplitBlock(test, test->getTerminator(), &dominators, &loops);
        SmallVector<BasicBlock *> blocks;

        other = cloneLoopWithPreheader(preheader, test, &longer, map, ".other", &loops, &dominators,
                                       blocks);
        remapInstructionsInBlocks(blocks, map);
        ReplaceInstWithInst(test->getTerminator(),
                            BranchInst::Create(other->getLoopPreheader(), preheader, takes_other));
        for (PHINode &result : exit->phis()) {
            Value *value = result.getIncomingValueForBlock(longer.getLoopLatch());
            Value *copied = map.lookup(value);

            result.addIncoming(copied ? copied : value, other->getLoopLatch());
        }
    }

    /* Leads from the long version to the short one, and returns that one's trip count. */
    Value *hand_over(ArrayRef<Value *> resumed, Value *rest)
    {
        BasicBlock *entry = other->getLoopPreheader();
        BasicBlock *between = BasicBlock::Create(test->getContext(), "", test->getParent(), exit);
        auto merge = [&](Value *first, Value *later) {
            PHINode *phi = PHINode::Create(first->getType(), 2, "", entry->begin());

            phi->addIncoming(first, test);
            phi->addIncoming(later, between);
            return phi;
        };

        longer.getLoopLatch()->getTerminator()->replaceSuccessorWith(exit, between);
        exit->replacePhiUsesWith(longer.getLoopLatch(), between);
        if (Loop *outer = longer.getParentLoop())
            outer->addBasicBlockToLoop(between, loops);
        builder.SetInsertPoint(between);
        builder.CreateCondBr(builder.CreateIsNull(rest), exit, entry);
        for (auto [phi, value] : zip(other->getHeader()->phis(), resumed))
            phi.setIncomingValueForBlock(entry, merge(phi.getIncomingValueForBlock(entry), value));
        return merge(count, rest);
    }
};

} // namespace

void add_hints(Instruction &latch, Variant variant)
{
    LLVMContext &context = latch.getContext();
    SmallVector<MDNode *, 4> hints = {
        hint(context, "llvm.loop.vectorize.width", 32, variant.width),
        hint(context, "llvm.loop.interleave.count", 32, variant.interleave),
        hint(context, "llvm.loop.vectorize.predicate.enable", 1, variant.masked)};

    /* Or LLVM would make a copy of a short version for each iteration that it may have. */
    if (variant.masked)
        hints.push_back(MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable")));
    if (variant.width > 0)
        latch.setMetadata(LLVMContext::MD_loop,
                          makePostTransformationMetadata(
                              context, latch.getMetadata(LLVMContext::MD_loop), {}, hints));
}

void add_attributes(Function &function, const Shape &shape, Variant variant)
{
    unsigned bits = std::min(shape.register_bits, variant.width * shape.widest_bits);
    constexpr StringLiteral name = "min-legal-vector-width";

    /* Or LLVM would split the variant's vectors, on a chip where it prefers narrower ones. */
    if (function.hasFnAttribute(name) && function.getFnAttributeAsParsedInteger(name) < bits)
        function.addFnAttr(name, std::to_string(bits));
    if (variant.width > 0 && shape.register_bits > 128 && shape.narrowest_bits <= 16)
        avoid_sse4a(function);
}

bool can_split(const Loop &loop, ScalarEvolution &evolution)
{
    const SCEV *count = evolution.getBackedgeTakenCount(&loop);

    return !isa<SCEVConstant, SCEVCouldNotCompute>(count) &&
           count->getType()->getIntegerBitWidth() <= 64 && loop.isSafeToClone() &&
           make_expander(evolution).isSafeToExpandAt(count,
                                                     loop.getLoopPreheader()->getTerminator());
}

void recount(const Outline &loop, Value *count, unsigned bits)
{
    auto *branch = cast<BranchInst>(loop.latch->getTerminator());
    IRBuilder<> builder(loop.preheader->getTerminator());
    Type *type = builder.getIntNTy(bits);
    Value *end = builder.CreateTrunc(count, type);
    Value *condition = branch->getCondition();
    PHINode *counter = PHINode::Create(type, 2, "", loop.header->begin());

    builder.SetInsertPoint(branch);
    counter->addIncoming(ConstantInt::get(type, 0), loop.preheader);
    counter->addIncoming(builder.CreateAdd(counter, ConstantInt::get(type, 1), "", true, bits < 64),
                         loop.latch);
    branch->setCondition(builder.CreateICmp(
        branch->getSuccessor(0) == loop.header ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ,
        counter->getIncomingValue(1), end));
    if (bits < 64) {
        builder.SetInsertPoint(loop.header->getFirstInsertionPt());

        Value *index = builder.CreateZExt(counter, builder.getInt64Ty());
        for (PHINode &phi : loop.header->phis())
            if (Value *value = compute_counter(builder, phi, loop, index))
                phi.replaceAllUsesWith(value);
    }
    RecursivelyDeleteTriviallyDeadInstructions(condition);
    DeleteDeadPHIs(loop.header);
}

unsigned counter_bits(const Shape &shape, Variant variant)
{
    if (!variant.masked || !shape.can_split)
        return 64;
    return variant.width * 32 > shape.register_bits ? 16 : 32;
}

void apply(const Plan &plan, const Shape &shape, Loop &loop, LoopInfo &loops,
           DominatorTree &dominators, ScalarEvolution &evolution)
{
    auto give = [&](Loop &version, Variant variant) {
        add_hints(*version.getLoopLatch()->getTerminator(), variant);
        add_attributes(*version.getHeader()->getParent(), shape, variant);
    };

    if (plan.shorter)
        give(Splitter(loop, loops, dominators, evolution)
                 .split_by_count(plan.threshold, plan.step,
                                 counter_bits(shape, plan.shorter->asked)),
             plan.shorter->asked);
    if (plan.aligned)
        give(Splitter(loop, loops, dominators, evolution)
                 .split_by_alignment(plan.aligned->built.width, shape.register_bits / 8),
             plan.aligned->asked);
    give(loop, plan.step > 1 ? plan.longer->built : plan.longer->asked);
}

} // namespace probed
