#include "client/llvm/frequency.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace probed
{
namespace
{

constexpr uint64_t GLOBAL_SPACING = uint64_t{1} << 30;

Constant *make_constant(Type *type, uint64_t value)
{
    if (type->isPointerTy())
        return ConstantExpr::getIntToPtr(
            ConstantInt::get(Type::getInt64Ty(type->getContext()), value), type);
    return type->isIntegerTy()
               ? ConstantInt::get(type, APInt(64, value).zextOrTrunc(type->getIntegerBitWidth()))
               : nullptr;
}

class Interpreter
{
  public:
    explicit Interpreter(Function &given)
        : function(given), layout(given.getParent()->getDataLayout())
    {
        SmallPtrSet<Instruction *, 32> needed;
        SmallVector<Instruction *> pending;

        for (GlobalVariable &global : function.getParent()->globals())
            globals[&global] =
                make_constant(global.getType(), (globals.size() + 1) * GLOBAL_SPACING);
        for (BasicBlock &block : function)
            pending.push_back(block.getTerminator());
        while (!pending.empty())
            for (Value *operand : pending.pop_back_val()->operand_values())
                if (auto *source = dyn_cast<Instruction>(operand);
                    source && !source->mayReadFromMemory() && !source->getType()->isVectorTy() &&
                    needed.insert(source).second)
                    pending.push_back(source);
        for (BasicBlock &block : function)
            for (Instruction &instruction : block)
                if (needed.contains(&instruction))
                    steps[&block].push_back(&instruction);
    }

    std::optional<Frequencies> run(uint64_t length, ArrayRef<uint64_t> arguments)
    {
        BasicBlock *previous = nullptr;
        Frequencies counts;

        values.clear();
        for (Argument &argument : function.args())
            values[&argument] =
                make_constant(argument.getType(),
                              argument.getArgNo() ? arguments[argument.getArgNo() - 1] : length);
        for (BasicBlock *block = &function.getEntryBlock(); block;) {
            if (++counts.blocks[block] > length + 1)
                return std::nullopt;
            evaluate(block, previous);
            previous = block;
            block = follow(*block, counts);
        }
        return counts;
    }

  private:
    Function &function;
    const DataLayout &layout;
    ValueToValueMapTy globals;
    DenseMap<BasicBlock *, SmallVector<Instruction *>> steps; /* those that branches depend on */
    DenseMap<Value *, Constant *> values;                     /* NULL for data */

    Constant *value_of(Value *value)
    {
        if (isa<GlobalVariable, ConstantExpr>(value))
            return ConstantFoldConstant(MapValue(cast<Constant>(value), globals), layout);
        return isa<Constant>(value) ? cast<Constant>(value) : values.lookup(value);
    }

    Constant *fold(Instruction *instruction)
    {
        SmallVector<Constant *, 4> operands;

        for (Value *operand : instruction->operand_values())
            if (!operands.emplace_back(value_of(operand)))
                return nullptr;
        return ConstantFoldInstOperands(instruction, operands, layout);
    }

    /* A block's phis all take their values at once. */
    void evaluate(BasicBlock *block, BasicBlock *previous)
    {
        SmallVector<Constant *, 8> incoming;

        for (Instruction *step : steps[block])
            if (auto *phi = dyn_cast<PHINode>(step))
                incoming.push_back(value_of(phi->getIncomingValueForBlock(previous)));
        for (auto [index, step] : enumerate(steps[block])) {
            Constant *value = index < incoming.size() ? incoming[index] : fold(step);

            values[step] = value;
        }
    }

    BasicBlock *follow(BasicBlock &block, Frequencies &counts)
    {
        Instruction *end = block.getTerminator();

        if (end->getNumSuccessors() < 2)
            return block.getSingleSuccessor();

        auto *condition = dyn_cast_or_null<ConstantInt>(value_of(end->getOperand(0)));
        if (!condition) {
            counts.data_branches++;
            return end->getSuccessor(counts.blocks[&block] % 2);
        }
        if (auto *choice = dyn_cast<SwitchInst>(end))
            return choice->findCaseValue(condition)->getCaseSuccessor();
        return end->getSuccessor(condition->isZero());
    }
};

} // namespace

std::vector<Frequencies> count_blocks(Function &function, ArrayRef<uint64_t> lengths,
                                      ArrayRef<uint64_t> arguments)
{
    Interpreter interpreter(function);
    std::vector<Frequencies> all;

    for (uint64_t length : lengths) {
        std::optional<Frequencies> counts = interpreter.run(length, arguments);

        if (!counts)
            return {};
        all.push_back(std::move(*counts));
    }
    return all;
}

} // namespace probed
