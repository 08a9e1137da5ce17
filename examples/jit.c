/* An ORC JIT whose loops suit this chip. With no daemon, LLVM chooses as usual. */
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm/Config/llvm-config.h>
#include <probed_llvm.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 100 };

typedef uint32_t sum_fn(const uint8_t *bytes, uint64_t length);

static const char SOURCE[] = "define i32 @sum(ptr %bytes, i64 %length) {\n"
                             "entry:\n"
                             "  br label %loop\n"
                             "loop:\n"
                             "  %i = phi i64 [0, %entry], [%next, %loop]\n"
                             "  %before = phi i32 [0, %entry], [%after, %loop]\n"
                             "  %address = getelementptr inbounds i8, ptr %bytes, i64 %i\n"
                             "  %byte = load i8, ptr %address\n"
                             "  %word = zext i8 %byte to i32\n"
                             "  %after = add i32 %before, %word\n"
                             "  %next = add nuw i64 %i, 1\n"
                             "  %done = icmp eq i64 %next, %length\n"
                             "  br i1 %done, label %exit, label %loop\n"
                             "exit:\n"
                             "  ret i32 %after\n"
                             "}\n";

static void fail(const char *message)
{
    fprintf(stderr, "jit-example: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(LLVMErrorRef error)
{
    if (error)
        fail(LLVMGetErrorMessage(error));
}

static void print_remark(const char *function, const char *text, void *context)
{
    (void)context;
    printf("%s: %s\n", function, text);
}

static LLVMModuleRef parse(LLVMContextRef context)
{
    LLVMModuleRef module;
    char *message;

    if (LLVMParseIRInContext(
            context, LLVMCreateMemoryBufferWithMemoryRangeCopy(SOURCE, sizeof SOURCE - 1, "sum"),
            &module, &message))
        fail(message);
    return module;
}

int main(void)
{
#if LLVM_VERSION_MAJOR >= 21
    LLVMContextRef context = LLVMContextCreate();
    LLVMOrcThreadSafeContextRef lock = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
#else
    LLVMOrcThreadSafeContextRef lock = LLVMOrcCreateNewThreadSafeContext();
    LLVMContextRef context = LLVMOrcThreadSafeContextGetContext(lock);
#endif
    LLVMModuleRef module = parse(context);
    probed_llvm *tuner = probed_llvm_open(NULL, NULL);
    probed_llvm_options options = {
        .size = sizeof options, .length = LENGTH, .remark = print_remark};
    probed_error error;

    if (!probed_llvm_optimize(tuner, module, &options, &error))
        fail(error.message);
    probed_llvm_close(tuner);

    LLVMOrcLLJITRef jit;
    LLVMOrcExecutorAddress address;
    check(LLVMOrcCreateLLJIT(&jit, NULL));
    check(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                      LLVMOrcCreateNewThreadSafeModule(module, lock)));
    check(LLVMOrcLLJITLookup(jit, &address, "sum"));

    uint8_t bytes[LENGTH];
    sum_fn *sum = (sum_fn *)address; /* NOLINT(performance-no-int-to-ptr): ORC's way */
    for (size_t i = 0; i < LENGTH; i++)
        bytes[i] = (uint8_t)(i + 1);
    printf("1 + 2 + ... + %d = %u\n", LENGTH, sum(bytes, LENGTH));
    check(LLVMOrcDisposeLLJIT(jit));
    LLVMOrcDisposeThreadSafeContext(lock);
    return EXIT_SUCCESS;
}
