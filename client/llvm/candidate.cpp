#include "client/llvm/candidate.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "client/llvm/rewrite.h"
#include "probed_llvm.h"

using namespace llvm;

namespace probed
{
namespace
{

constexpr unsigned SIZE_MAX_INSTRUCTIONS = 160;

/* For a count that could be anything. Round ones suit LLVM's own choice, and odd ones do not. */
constexpr uint64_t USUAL_LENGTHS[] = {5,  7,  8,   11,  16,  21,  27,  32,  36,  45,   58,  64,
                                      72, 93, 100, 128, 173, 231, 260, 334, 500, 1003, 4000};

/* Below it LLVM has rules of its own, which a trial would not show. */
constexpr uint64_t BOUND_LEAST = 16;

/* Beyond it only the main loop counts, so a shorter length with the same remainder stands in. */
constexpr uint64_t LENGTH_MOST = 2048;

/* LLVM loads or stores a group of up to this many elements as whole vectors. */
constexpr unsigned GROUP_MAX = 8;

constexpr double UNKNOWN_MISS_SHARE = 0.25;

bool has_pragma(const Loop &loop)
{
    if (const MDNode *id = loop.getLoopID())
        for (const MDOperand &operand : id->operands())
            if (const auto *hint = dyn_cast<MDNode>(operand); hint && hint->getNumOperands() > 0)
                if (const auto *name = dyn_cast_or_null<MDString>(hint->getOperand(0)))
                    if (name->getString().starts_with("llvm.loop.") &&
                        !is_contained({"llvm.loop.mustprogress", "llvm.loop.peeled.count",
                                       "llvm.loop.estimated_trip_count"},
                                      name->getString()) &&
                        !name->getString().contains("unswitch"))
                        return true;
    return false;
}

bool is_plain(const Instruction &instruction)
{
    if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
        return isTriviallyVectorizable(call->getIntrinsicID()) || call->isAssumeLikeIntrinsic();
    return !isa<CallBase, SwitchInst, IndirectBrInst, AllocaInst>(instruction) &&
           !instruction.isAtomic() && !instruction.isVolatile() &&
           !instruction.getType()->isVectorTy();
}

/* fmax() may give either of 0 and -0, and which it is depends on the order. */
bool picks_a_zero(const RecurrenceDescriptor &reduction)
{
    RecurKind kind = reduction.getRecurrenceKind();

    return RecurrenceDescriptor::isFPMinMaxRecurrenceKind(kind) && kind != RecurKind::FMinimum &&
           kind != RecurKind::FMaximum && !reduction.getFastMathFlags().noSignedZeros();
}

/* A hint of a width would let LLVM reorder any floating-point recurrence. */
bool may_reorder(PHINode &phi, Loop &loop, ScalarEvolution &evolution, DominatorTree &dominators)
{
    RecurrenceDescriptor reduction;
    InductionDescriptor induction;

    if (RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction, nullptr, nullptr, &dominators,
                                             &evolution))
        return !reduction.hasExactFPMath() && !picks_a_zero(reduction);
    if (InductionDescriptor::isInductionPHI(&phi, &loop, &evolution, induction))
        return !induction.getExactFPMathInst();
    return RecurrenceDescriptor::isFixedOrderRecurrence(&phi, &loop, &dominators);
}

void add_bits(Shape &shape, unsigned bits)
{
    shape.narrowest_bits = shape.narrowest_bits ? std::min(shape.narrowest_bits, bits) : bits;
    shape.widest_bits = std::max(shape.widest_bits, bits);
}

void add_access(Shape &shape, Instruction &access, const Loop &loop, ScalarEvolution &evolution,
                DominatorTree &dominators)
{
    unsigned bits =
        access.getModule()->getDataLayout().getTypeStoreSizeInBits(getLoadStoreType(&access));
    const SCEV *address = evolution.getSCEV(getLoadStorePointerOperand(&access));
    const auto *walk = dyn_cast<SCEVAddRecExpr>(address);
    const auto *step = walk ? dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution)) : nullptr;

    if (evolution.isLoopInvariant(address, &loop))
        return;
    add_bits(shape, bits);

    bool is_regular = step && dominators.dominates(access.getParent(), loop.getLoopLatch());
    shape.has_groups |= is_regular && step->getAPInt().abs() != bits / 8;
    if (!is_regular || step->getAPInt().abs().ugt(uint64_t{GROUP_MAX} * bits / 8))
        shape.lane_by_lane += 2;
}

Shape find_shape(const Loop &loop, ScalarEvolution &evolution, DominatorTree &dominators)
{
    SmallPtrSet<const Value *, 8> loaded;
    SmallVector<const Value *, 8> stored;
    Shape shape;

    for (BasicBlock *block : loop.blocks()) {
        for (Instruction &instruction : block->instructionsWithoutDebug()) {
            shape.size += !isa<GetElementPtrInst, PHINode, BranchInst>(instruction);
            shape.lane_by_lane +=
                instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)) ? 3 : 0;
            if (const Value *pointer = getLoadStorePointerOperand(&instruction)) {
                add_access(shape, instruction, loop, evolution, dominators);
                if (isa<LoadInst>(instruction))
                    loaded.insert(pointer);
                else
                    stored.push_back(pointer);
            }
        }
    }
    for (PHINode &phi : loop.getHeader()->phis())
        if (!evolution.isSCEVable(phi.getType()) || !isa<SCEVAddRecExpr>(evolution.getSCEV(&phi)))
            add_bits(shape, phi.getModule()->getDataLayout().getTypeStoreSizeInBits(phi.getType()));
    shape.reads_its_stores =
        any_of(stored, [&](const Value *pointer) { return loaded.contains(pointer); });
    return shape;
}

uint64_t shorten(uint64_t length)
{
    return length > LENGTH_MOST ? LENGTH_MOST / 2 + length % (LENGTH_MOST / 2) : length;
}

std::vector<uint64_t> find_lengths(Loop &loop, ScalarEvolution &evolution, uint64_t expected)
{
    uint64_t known = evolution.getSmallConstantTripCount(&loop);
    uint64_t bound = evolution.getSmallConstantMaxTripCount(&loop);
    std::vector<uint64_t> lengths;

    if (bound > 0 && bound < BOUND_LEAST)
        return lengths;
    if (const MDNode *hint = findOptionMDForLoop(&loop, PROBED_LLVM_LENGTH);
        hint && hint->getNumOperands() == 2)
        if (const auto *own = mdconst::dyn_extract_or_null<ConstantInt>(hint->getOperand(1));
            own && own->getValue().isStrictlyPositive())
            expected = own->getLimitedValue();
    if (known || expected)
        return {shorten(known ? known : expected)};

    /* A profile gives only the mean. */
    if (loop.getHeader()->getParent()->hasProfileData()) {
        uint64_t mean = shorten(getLoopEstimatedTripCount(&loop).value_or(0));

        return mean >= BOUND_LEAST ? std::vector{mean * 7 / 8, mean, mean, mean * 9 / 8} : lengths;
    }
    copy_if(USUAL_LENGTHS, std::back_inserter(lengths),
            [&](uint64_t each) { return !bound || each <= bound; });
    return lengths;
}

double find_miss_share(const Loop &loop)
{
    double share = 0;

    for (BasicBlock *block : loop.blocks()) {
        uint64_t taken;
        uint64_t other;

        if (block == loop.getLoopLatch() || block->getSingleSuccessor())
            continue;
        if (!extractBranchWeights(*block->getTerminator(), taken, other) || taken + other == 0)
            return UNKNOWN_MISS_SHARE;
        share = std::max(share, static_cast<double>(std::min(taken, other)) /
                                    static_cast<double>(taken + other));
    }
    return loop.getNumBlocks() > 1 ? share : UNKNOWN_MISS_SHARE;
}

} // namespace

bool may_be_candidate(const Loop &loop)
{
    unsigned size = 0;

    if (!loop.isInnermost() || !loop.getExitingBlock() || has_pragma(loop))
        return false;
    for (BasicBlock *block : loop.blocks())
        for (const Instruction &instruction : block->instructionsWithoutDebug())
            if (!is_plain(instruction) || ++size > SIZE_MAX_INSTRUCTIONS)
                return false;
    return true;
}

std::optional<Candidate> examine(Loop &loop, FunctionAnalysisManager &analyses, uint64_t length)
{
    Function &function = *loop.getHeader()->getParent();
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);

    if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != loop.getLoopLatch() ||
        !loop.getExitBlock() || isa<SCEVCouldNotCompute>(evolution.getBackedgeTakenCount(&loop)) ||
        !all_of(loop.getHeader()->phis(),
                [&](PHINode &phi) { return may_reorder(phi, loop, evolution, dominators); }))
        return std::nullopt;

    uint64_t known = evolution.getSmallConstantTripCount(&loop);
    Candidate candidate = {&loop,
                           &analyses.getResult<LoopAccessAnalysis>(function).getInfo(loop),
                           find_shape(loop, evolution, dominators),
                           find_lengths(loop, evolution, length),
                           shorten(known),
                           find_miss_share(loop)};

    candidate.shape.can_split = can_split(loop, evolution);

    /* A hint would also lift LLVM's limit on the checks that arrays do not overlap. */
    if (!candidate.accesses->canVectorizeMemory() || candidate.lengths.empty() ||
        candidate.shape.widest_bits == 0 || candidate.shape.widest_bits > 64 ||
        candidate.accesses->getNumRuntimePointerChecks() >
            VectorizerParams::RuntimeMemoryCheckThreshold)
        return std::nullopt;
    return candidate;
}

} // namespace probed
