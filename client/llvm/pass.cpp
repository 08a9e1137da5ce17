#include "client/llvm/pass.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "client/llvm/rewrite.h"

using namespace llvm;

namespace probed
{
namespace
{

constexpr char PASS_NAME[] = "probed";

/* Of one misprediction. Cores take 12 to 20 cycles, and only the order matters here. */
constexpr double MISS_CYCLES = 15;

struct Decision {
    Loop *loop;
    Plan plan;
    const Shape *shape;
    std::string remark;
};

void say(Session &session, const Loop &loop, StringRef name, const std::string &text)
{
    const Function &function = *loop.getHeader()->getParent();

    function.getContext().diagnose(
        OptimizationRemark(PASS_NAME, name, loop.getStartLoc(), loop.getHeader()) << text);
    if (session.remark)
        session.remark(function, text);
}

/* Empty if there is a table for the function's CPU. */
std::string find_obstacle(Session &session, const Function &function)
{
    StringRef cpu =
        function.getFnAttribute(function.hasFnAttribute("tune-cpu") ? "tune-cpu" : "target-cpu")
            .getValueAsString();
    Triple target(function.getParent()->getTargetTriple());

    if (!session.table && !session.failure.code)
        session.table = session.open_table(&session.failure);
    if (!session.table)
        return formatv("no loop is changed: {0}", session.failure.message);
    if (target.getArch() != Triple(sys::getProcessTriple()).getArch())
        return formatv("no loop is changed: the table is not for {0}", target.getArchName());
    if (cpu == sys::getHostCPUName())
        return "";
    return formatv("no loop is changed in code that is tuned for {1}, since the table is for {0}; "
                   "use -march=native",
                   sys::getHostCPUName(), cpu.empty() ? "no CPU" : cpu);
}

/* With the cycles at the length that gains most. */
std::string describe_plan(const Candidate &candidate, const Trial &own, const Plan &plan)
{
    auto gain = [&](uint64_t length) {
        return price({&own}, length).cycles / price(plan, length).cycles;
    };
    uint64_t length =
        *max_element(candidate.lengths, [&](uint64_t a, uint64_t b) { return gain(a) < gain(b); });
    std::string text = describe(plan.longer->asked);

    if (plan.shorter)
        text +=
            formatv(" from {0} iterations on, and {1} for fewer{2}", plan.threshold,
                    describe(plan.shorter->asked), plan.step > 1 ? " and for the remainder" : "");
    if (plan.aligned)
        text += "; or, for aligned arrays, " + describe(plan.aligned->built);
    return formatv("{0}: {2:F0} cycles before and {3:F0} after, for {4} iterations; LLVM chose {1}",
                   text, describe(own.built), price({&own}, length).cycles,
                   price(plan, length).cycles, length);
}

/* For -Rpass-analysis=probed. */
void list_trials(const Candidate &candidate, const Trials &trials)
{
    const Loop &loop = *candidate.loop;

    for (const Trial &trial : trials.each) {
        OptimizationRemarkEmitter(loop.getHeader()->getParent(), nullptr).emit([&] {
            OptimizationRemarkAnalysis remark(PASS_NAME, "Trial", loop.getStartLoc(),
                                              loop.getHeader());

            remark << describe(trial.built) << (trial.asked.width ? "" : " (LLVM's own choice)")
                   << ", cycles by length:";
            for (uint64_t length : candidate.lengths)
                remark << formatv(" {0}={1:F0}", length, price({&trial}, length).cycles).str();
            return remark << formatv(", or {0:F0} if misaligned",
                                     price({&trial}, candidate.lengths.back()).misaligned_cycles)
                                 .str();
        });
    }
}

const Trials &find_trials(Session &session, const Candidate &candidate)
{
    Extract code = extract(candidate);
    std::string key = formatv("{0};{1:$[,]};", candidate.shape.can_split,
                              make_range(candidate.lengths.begin(), candidate.lengths.end()))
                          .str() +
                      code.bitcode;
    auto [found, is_new] = session.trials.try_emplace(std::move(key));

    if (!session.machine)
        session.machine = create_machine(*candidate.loop->getHeader()->getModule());
    if (is_new && session.machine)
        found->second = run_trials(session.table, candidate, code, *session.machine);
    return found->second;
}

std::optional<Decision> decide(Session &session, Loop &loop, FunctionAnalysisManager &analyses,
                               unsigned rank)
{
    std::optional<Candidate> candidate = examine(loop, analyses, session.length);
    if (!candidate)
        return std::nullopt;

    const Trials &trials = find_trials(session, *candidate);
    if (trials.each.empty())
        return std::nullopt;

    const Trial &own = trials.each.front();
    Plan plan = choose(trials.shape, candidate->lengths, trials.each,
                       MISS_CYCLES * candidate->miss_share, rank);
    list_trials(*candidate, trials);
    if (!plan.shorter && !plan.aligned && plan.longer == &own)
        return std::nullopt;
    return Decision{&loop, plan, &trials.shape, describe_plan(*candidate, own, plan)};
}

bool is_for_size(const Function &function)
{
    std::optional<Function::ProfileCount> calls = function.getEntryCount();

    return function.hasOptSize() || function.hasFnAttribute(Attribute::Cold) ||
           (calls && calls->getCount() == 0);
}

} // namespace

PreservedAnalyses TuneLoops::run(Function &function, FunctionAnalysisManager &analyses)
{
    unsigned rank = function.getName() == session->ranked_function ? session->rank : 0;
    if (is_for_size(function) || function.hasFnAttribute(Attribute::NoImplicitFloat) ||
        rank == RANK_OWN)
        return PreservedAnalyses::all();

    auto &loops = analyses.getResult<LoopAnalysis>(function);
    SmallVector<Loop *, 4> innermost = loops.getLoopsInPreorder();
    erase_if(innermost, [](const Loop *loop) { return !may_be_candidate(*loop); });
    if (innermost.empty())
        return PreservedAnalyses::all();
    if (std::string obstacle = find_obstacle(*session, function); !obstacle.empty()) {
        if (!std::exchange(session->has_said_why, true))
            say(*session, *innermost.front(), "NoTable", obstacle);
        return PreservedAnalyses::all();
    }

    auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    bool changed = false;
    for (Loop *loop : SmallVector<Loop *>(loops.begin(), loops.end()))
        changed |= simplifyLoop(loop, &dominators, &loops, &evolution,
                                &analyses.getResult<AssumptionAnalysis>(function), nullptr, false);
    for (Loop *loop : loops)
        changed |= formLCSSARecursively(*loop, dominators, &loops, &evolution);

    std::vector<Decision> decisions;
    for (Loop *loop : innermost)
        if (std::optional<Decision> decision = decide(*session, *loop, analyses, rank))
            decisions.push_back(*decision);
    for (const auto &[loop, plan, shape, remark] : decisions) {
        /* The versions of an earlier loop may hide what this one's count followed from. */
        if (shape->can_split && !can_split(*loop, evolution))
            continue;
        say(*session, *loop, "Tuned", remark);
        apply(plan, *shape, *loop, loops, dominators, evolution);
    }

    /* The target's costs depend on the vectors that the function allows, and no pass outdates them.
     */
    if (!decisions.empty())
        analyses.clear(function, function.getName());
    return changed || !decisions.empty() ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace probed
