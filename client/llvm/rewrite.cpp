#include "client/llvm/rewrite.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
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

} // namespace

void add_hints(Instruction &latch, Variant variant)
{
    LLVMContext &context = latch.getContext();

    if (variant.width == 0)
        return;
    latch.setMetadata(
        LLVMContext::MD_loop,
        makePostTransformationMetadata(
            context, latch.getMetadata(LLVMContext::MD_loop), {},
            {hint(context, "llvm.loop.vectorize.width", 32, variant.width),
             hint(context, "llvm.loop.interleave.count", 32, variant.interleave),
             hint(context, "llvm.loop.vectorize.predicate.enable", 1, variant.masked)}));
}

void allow_vector_bits(Function &function, unsigned bits)
{
    constexpr StringLiteral name = "min-legal-vector-width";

    if (function.hasFnAttribute(name) && function.getFnAttributeAsParsedInteger(name) < bits)
        function.addFnAttr(name, std::to_string(bits));
}

bool can_version(const Loop &loop, ScalarEvolution &evolution)
{
    const SCEV *count = evolution.getBackedgeTakenCount(&loop);

    return count->getType()->getIntegerBitWidth() >= 16 && loop.isSafeToClone() &&
           make_expander(evolution).isSafeToExpandAt(count,
                                                     loop.getLoopPreheader()->getTerminator());
}

Loop *add_short_version(Loop &loop, uint64_t threshold, LoopInfo &loops, DominatorTree &dominators,
                        ScalarEvolution &evolution)
{
    BasicBlock *test = loop.getLoopPreheader();
    BasicBlock *exit = loop.getExitBlock();
    const SCEV *count = evolution.getBackedgeTakenCount(&loop);
    Value *backedges =
        make_expander(evolution).expandCodeFor(count, count->getType(), test->getTerminator());
    IRBuilder<> builder(test->getTerminator());

    /* Frozen, so that LLVM learns no bound, which would make it build other code than in a trial.
     */
    Value *is_short = builder.CreateICmpULT(builder.CreateFreeze(backedges),
                                            ConstantInt::get(count->getType(), threshold - 1));
    BasicBlock *preheader = SplitBlock(test, test->getTerminator(), &dominators, &loops);
    SmallVector<BasicBlock *> blocks;
    ValueToValueMapTy map;
    Loop *copy =
        cloneLoopWithPreheader(preheader, test, &loop, map, ".short", &loops, &dominators, blocks);

    remapInstructionsInBlocks(blocks, map);
    ReplaceInstWithInst(test->getTerminator(),
                        BranchInst::Create(copy->getLoopPreheader(), preheader, is_short));
    for (PHINode &result : exit->phis()) {
        Value *value = result.getIncomingValueForBlock(loop.getLoopLatch());
        Value *copied = map.lookup(value);

        evolution.forgetLcssaPhiWithNewPredecessor(&loop, &result);
        result.addIncoming(copied ? copied : value, copy->getLoopLatch());
    }
    dominators.changeImmediateDominator(exit, test);
    for (Loop *version : {&loop, copy})
        formDedicatedExitBlocks(version, &dominators, &loops, nullptr, true);
    evolution.forgetAllLoops();
    return copy;
}

} // namespace probed
