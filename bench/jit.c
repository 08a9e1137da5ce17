/* The example JIT as a library, for jit.py. What it compiles stays loaded. */
#include "examples/jit/choose.h"

struct outcome {
    loop_fn *own, *chosen;
    double choosing_ms;
};

PROBED_API bool jit_choose(const char *name, const char *ir, unsigned element_bits, uint64_t length,
                           void *data, struct outcome *outcome);
PROBED_API loop_fn *jit_variant(const char *name, const char *ir, unsigned width,
                                unsigned interleave, bool is_masked);

bool jit_choose(const char *name, const char *ir, unsigned element_bits, uint64_t length,
                void *data, struct outcome *outcome)
{
    static struct advisers advisers;
    static struct choice choice;

    if (!advisers.table)
        advisers = (struct advisers){probed_open(NULL, NULL), probed_table_open(NULL, NULL),
                                     probed_timer_open(NULL, NULL)};
    if (!advisers.table)
        return false;
    choose(&advisers, &(struct loop){name, {{"", ir}}, element_bits, length, data}, &choice);
    *outcome = (struct outcome){choice.candidates[0].linked.function,
                                choice.winner->linked.function, choice.choosing_ms};
    return true;
}

loop_fn *jit_variant(const char *name, const char *ir, unsigned width, unsigned interleave,
                     bool is_masked)
{
    struct variant variant = {0, width, interleave, is_masked ? TAIL_MASKED : TAIL_REMAINDER};
    struct code code = compile(&(struct loop){.name = name, .forms = {{"", ir}}}, variant);
    struct linked linked;
    bool ok = link_open(&linked, code.object, name);

    LLVMDisposeMemoryBuffer(code.object);
    return ok ? linked.function : NULL;
}
