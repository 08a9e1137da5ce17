#include "client/llvm/extract.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "client/llvm/rewrite.h"

using namespace llvm;

namespace probed
{
namespace
{

/* How far back the arithmetic before a loop is followed. It shows which pointers are related. */
constexpr unsigned DEPTH_MAX = 6;

/* Further apart than any priced length reaches. */
constexpr uint64_t POINTER_SPACING = uint64_t{1} << 36, INTEGER_SPACING = 4096;

/* The count and a place for results come first. */
constexpr unsigned OWN_ARGUMENTS = 2;

bool is_left_out(const Instruction &instruction)
{
    const auto *call = dyn_cast<IntrinsicInst>(&instruction);

    return call && call->isAssumeLikeIntrinsic() && call->use_empty();
}

class Extractor : public ValueMaterializer
{
  public:
    explicit Extractor(const Candidate &given)
        : candidate(given), loop(*given.loop), original(*loop.getHeader()->getParent()),
          module("trial", original.getContext()), builder(original.getContext())
    {
    }
    virtual ~Extractor() = default;

    Extract run()
    {
        Extract result;
        raw_string_ostream stream(result.bitcode);

        for (BasicBlock *block : loop.blocks())
            for (Instruction &instruction : *block)
                if (!is_left_out(instruction))
                    for (Value *operand : instruction.operand_values())
                        collect(operand, 0);
        declare(result.arguments);
        copy();
        close();
        WriteBitcodeToFile(module, stream);
        return result;
    }

    Value *materialize(Value *value) override
    {
        if (auto *callee = dyn_cast<Function>(value))
            return module
                .getOrInsertFunction(callee->getName(), callee->getFunctionType(),
                                     callee->getAttributes())
                .getCallee();
        if (isa<GlobalValue, BlockAddress, DSOLocalEquivalent, NoCFIValue>(value)) {
            auto *global = dyn_cast<GlobalVariable>(value);
            auto *copy = new GlobalVariable(
                module, global ? global->getValueType() : builder.getInt8Ty(), false,
                GlobalValue::ExternalLinkage, nullptr, "global", nullptr,
                GlobalValue::NotThreadLocal, value->getType()->getPointerAddressSpace());

            copy->setDSOLocal(true);
            return copy;
        }
        return nullptr;
    }

  private:
    const Candidate &candidate;
    const Loop &loop;
    Function &original;
    Module module;
    IRBuilder<> builder;
    Function *function = nullptr;
    ValueToValueMapTy map;
    SetVector<Value *> inputs;          /* which become arguments */
    SetVector<Instruction *> preamble;  /* each after its operands */
    DenseMap<Value *, Value *> origins; /* of inputs that point into a known object */

    /* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
    void collect(Value *value, unsigned depth)
    {
        auto *instruction = dyn_cast<Instruction>(value);

        if (!isa<Argument, Instruction>(value) || (instruction && loop.contains(instruction)) ||
            inputs.contains(value) || preamble.contains(instruction))
            return;
        if (instruction && depth < DEPTH_MAX && value->getType()->isIntOrPtrTy() &&
            isa<GetElementPtrInst, ZExtInst, SExtInst, TruncInst, BinaryOperator>(value) &&
            !instruction->isIntDivRem()) {
            for (Value *operand : instruction->operand_values())
                collect(operand, depth + 1);
            preamble.insert(instruction);
            return;
        }

        SmallVector<const Value *, 2> objects;
        if (value->getType()->isPointerTy())
            getUnderlyingObjects(value, objects);
        if (objects.size() == 1 && objects[0] != value && isIdentifiedObject(objects[0])) {
            origins[value] = const_cast<Value *>(objects[0]);
            collect(origins[value], DEPTH_MAX);
        }
        inputs.insert(value);
    }

    bool is_stride(const Value *value) const
    {
        return any_of(candidate.accesses->getSymbolicStrides(), [&](const auto &stride) {
            const auto *unknown = dyn_cast<SCEVUnknown>(stride.second);

            return unknown && unknown->getValue() == value;
        });
    }

    void declare(std::vector<uint64_t> &arguments)
    {
        SmallVector<Type *> types = {builder.getInt64Ty(), builder.getPtrTy()};

        arguments = {POINTER_SPACING};
        for (Value *input : inputs) {
            types.push_back(origins.contains(input) ? builder.getInt64Ty() : input->getType());
            arguments.push_back(is_stride(input) ? 1
                                                 : types.size() * (types.back()->isPointerTy()
                                                                       ? POINTER_SPACING
                                                                       : INTEGER_SPACING));
        }
        module.setTargetTriple(original.getParent()->getTargetTriple());
        module.setDataLayout(original.getParent()->getDataLayout());
        function = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                    GlobalValue::ExternalLinkage, "loop", module);
        function->addFnAttr(Attribute::NoUnwind);
        function->addFnAttr(Attribute::MustProgress);
        function->addParamAttr(1, Attribute::NoAlias);
        for (Attribute attribute : original.getAttributes().getFnAttrs())
            if (attribute.isStringAttribute() &&
                any_of(
                    std::array{"target-", "tune-", "-math", "vector-width", "reciprocal-"},
                    [&](const char *part) { return attribute.getKindAsString().contains(part); }))
                function->addFnAttr(attribute);
    }

    void remap(Instruction &instruction)
    {
        instruction.dropDbgRecords();
        instruction.setDebugLoc({});
        instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
        instruction.setName("");
        RemapInstruction(&instruction, map, RF_NoModuleLevelChanges, nullptr, this);
    }

    void copy()
    {
        builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
        map[loop.getLoopPreheader()] = builder.GetInsertBlock();
        for (auto [index, input] : enumerate(inputs)) {
            Argument *argument = function->getArg(OWN_ARGUMENTS + index);

            if (Value *origin = origins.lookup(input))
                map[input] = builder.CreateInBoundsGEP(
                    builder.getInt8Ty(), MapValue(origin, map, RF_None, nullptr, this), argument);
            else
                map[input] = argument;
            if (isIdentifiedObject(input))
                argument->addAttr(Attribute::NoAlias);
        }
        for (Instruction *instruction : preamble) {
            map[instruction] = builder.Insert(instruction->clone());
            remap(builder.GetInsertBlock()->back());
        }
        for (BasicBlock *block : loop.blocks())
            map[block] = CloneBasicBlock(block, map, "", function);
        map[loop.getExitBlock()] = BasicBlock::Create(module.getContext(), "", function);
        builder.CreateBr(cast<BasicBlock>(map[loop.getHeader()]));
        for (BasicBlock *block : loop.blocks()) {
            for (Instruction &instruction : make_early_inc_range(*cast<BasicBlock>(map[block]))) {
                if (is_left_out(instruction))
                    instruction.eraseFromParent();
                else
                    remap(instruction);
            }
        }
    }

    /* A counter of its own ends the loop, so that a trial can choose the trip count. */
    void close()
    {
        auto *header = cast<BasicBlock>(map[loop.getHeader()]);
        auto *latch = cast<BasicBlock>(map[loop.getLoopLatch()]);
        auto *exit = cast<BasicBlock>(map[loop.getExitBlock()]);
        Value *length = function->getArg(0);

        if (candidate.constant_length)
            length = builder.getInt64(candidate.constant_length);
        latch->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
        latch->getTerminator()->setMetadata(LLVMContext::MD_prof, nullptr);
        builder.SetInsertPoint(exit);
        for (PHINode &result : loop.getExitBlock()->phis())
            if (auto *value = dyn_cast<Instruction>(result.getIncomingValue(0));
                value && loop.contains(value))
                builder.CreateStore(map[value], function->getArg(1), true);
        builder.CreateRetVoid();
        recount({&function->getEntryBlock(), header, latch}, length, 64);
    }
};

} // namespace

Extract extract(const Candidate &candidate)
{
    return Extractor(candidate).run();
}

} // namespace probed
