/* libprobed-llvm's errors, its timing and its transform for ORC. */
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <probed_llvm.h>
#include <string.h>

#include "tests/tools/expect.h"

enum { LENGTH = 45 };

typedef void add_fn(int32_t *values, uint64_t length);

static const char SOURCE[] = "define void @add(ptr %values, i64 %length) {\n"
                             "entry: br label %loop\n"
                             "loop: %i = phi i64 [0, %entry], [%next, %loop]\n"
                             "  %address = getelementptr inbounds i32, ptr %values, i64 %i\n"
                             "  %old = load i32, ptr %address\n"
                             "  %new = add i32 %old, 1\n"
                             "  store i32 %new, ptr %address\n"
                             "  %next = add nuw i64 %i, 1\n"
                             "  %done = icmp eq i64 %next, %length\n"
                             "  br i1 %done, label %exit, label %loop\n"
                             "exit: ret void }";

static LLVMModuleRef parse(const char *text)
{
    LLVMModuleRef module = NULL;
    char *message;

    EXPECT(!LLVMParseIRInContext(LLVMContextCreate(),
                                 LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), ""),
                                 &module, &message));
    return module;
}

static void call(void (*function)(void), void *values)
{
    ((add_fn *)function)(values, LENGTH);
}

static bool is_refused(const probed_llvm *tuner, const char *text, probed_llvm_options options,
                       const char *cause)
{
    probed_error error;

    return !probed_llvm_optimize(tuner, text ? parse(text) : NULL, &options, &error) &&
           strstr(error.message, cause);
}

static char remarks[1024];

static void keep_remark(const char *function, const char *text, void *context)
{
    (void)function;
    (void)context;
    strncat(remarks, text, sizeof remarks - 1 - strlen(remarks));
}

/* The optimised text of SOURCE, with a part of it replaced and a line added. */
static char *optimise_edited(const probed_llvm *tuner, const probed_llvm_options *options,
                             const char *part, const char *replacement, const char *line)
{
    const char *at = strstr(SOURCE, part);
    char text[2 * sizeof SOURCE];

    snprintf(text, sizeof text, "%.*s%s%s\n%s", (int)(at - SOURCE), SOURCE, replacement,
             at + strlen(part), line);

    LLVMModuleRef module = parse(text);
    EXPECT(probed_llvm_optimize(tuner, module, options, NULL));
    return LLVMPrintModuleToString(module);
}

static void check_unusual(const probed_llvm *tuner, probed_llvm_options timed)
{
    timed.remark = keep_remark;
    optimise_edited(tuner, &timed, "ret", "call void asm sideeffect \"nop\", \"\"() ret", "");
    optimise_edited(tuner, &timed, "%exit, label %loop", "%exit, label %loop, !llvm.loop !0",
                    "!0 = distinct !{!0, !{!\"" PROBED_LLVM_LENGTH "\", !\"x\"}}");
    EXPECT(!strstr(remarks, "not timed"));
    EXPECT(
        strstr(optimise_edited(tuner, &timed, "ret", "call void @nil() ret", "declare void @nil()"),
               " x i32>"));
    EXPECT(strstr(remarks, "not timed") && strstr(remarks, "nil"));
    EXPECT(!strstr(optimise_edited(tuner, NULL, "{", "noinline optnone {", ""), " x i32>"));
}

static void check_transform(probed_llvm *tuner)
{
    LLVMOrcThreadSafeContextRef lock = LLVMOrcCreateNewThreadSafeContext();
    LLVMOrcExecutorAddress address = 0;
    int32_t values[LENGTH + 1] = {0};
    LLVMOrcLLJITRef jit;

    EXPECT(!LLVMOrcCreateLLJIT(&jit, NULL));
    LLVMOrcIRTransformLayerSetTransform(LLVMOrcLLJITGetIRTransformLayer(jit), probed_llvm_transform,
                                        tuner);
    EXPECT(!LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                        LLVMOrcCreateNewThreadSafeModule(parse(SOURCE), lock)));
    EXPECT(!LLVMOrcLLJITLookup(jit, &address, "add"));
    if (address)
        call((void (*)(void))address, values); /* NOLINT(performance-no-int-to-ptr): ORC's way */
    EXPECT(values[0] == 1 && values[LENGTH - 1] == 1 && values[LENGTH] == 0);
}

int main(void)
{
    probed_llvm *tuner = probed_llvm_open(NULL, NULL);
    int32_t values[LENGTH + 1] = {0};
    probed_llvm_options timed = {.size = sizeof timed,
                                 .length = LENGTH,
                                 .timed_function = "add",
                                 .call = call,
                                 .context = values};

    EXPECT(tuner);
    EXPECT(probed_llvm_optimize(tuner, parse(SOURCE), &timed, NULL));
    EXPECT(values[0] >= 4 && values[LENGTH - 1] == values[0] && values[LENGTH] == 0);
    EXPECT(is_refused(tuner, NULL, timed, "NULL"));
    EXPECT(is_refused(tuner, "", timed, "exports no function"));
    EXPECT(is_refused(tuner, "target triple = \"wasm32\"", timed, "wasm32"));
    EXPECT(
        is_refused(tuner, "define i8 @add() { %a = add i8 %a, 1 ret i8 %a }", timed, "not valid"));
    EXPECT(is_refused(tuner, "target triple = \"x86_64-pc-windows-msvc\"", timed, "windows"));
    EXPECT(is_refused(tuner, "target datalayout = \"e-p:32:32\"", timed, "data layout"));
    EXPECT(is_refused(tuner,
                      "declare void @llvm.aarch64.hint(i32) define void @add() {"
                      "call void @llvm.aarch64.hint(i32 0) ret void }",
                      timed, "aarch64.hint"));
    check_unusual(tuner, timed);
    check_transform(tuner);
    check_transform(NULL);
    probed_llvm_close(tuner);
    return 0;
}
