/* The pass: it chooses each innermost loop's variant, just before LLVM's vectoriser runs. */
#pragma once

#include <llvm/IR/PassManager.h>

#include <functional>
#include <map>

#include "client/llvm/trial.h"

namespace probed
{

/* What the pass keeps while it works on one module. */
struct Session {
    /* Called once, when a loop first needs the table. */
    std::function<const probed_table *(probed_error *error)> open_table;

    /* Besides LLVM's own remarks. It may be empty. */
    std::function<void(const llvm::Function &function, const std::string &text)> remark;

    uint64_t length = 0;         /* expected of each loop, or 0 */
    std::string ranked_function; /* whose loops take the variant of this rank: */
    unsigned rank = 0;           /* 0 for the usual choice, and 1 for the best predicted */

    const probed_table *table = nullptr;
    std::unique_ptr<llvm::TargetMachine> machine;
    probed_error failure = {};
    bool has_said_why = false;
    std::map<std::string, Trials> trials; /* by the loop, since inlining makes many copies */
};

/* As a rank: LLVM's own choice. */
constexpr unsigned RANK_OWN = ~0U;

class TuneLoops : public llvm::PassInfoMixin<TuneLoops>
{
  public:
    explicit TuneLoops(std::shared_ptr<Session> shared) : session(std::move(shared))
    {
    }

    llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

  private:
    std::shared_ptr<Session> session;
};

} // namespace probed
