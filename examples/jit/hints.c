#include "hints.h"

#include <llvm-c/DebugInfo.h>
#include <stdbool.h>
#include <string.h>

static LLVMMetadataRef hint(LLVMContextRef context, const char *name, unsigned bits, unsigned value)
{
    LLVMMetadataRef parts[] = {
        LLVMMDStringInContext2(context, name, strlen(name)),
        LLVMValueAsMetadata(LLVMConstInt(LLVMIntTypeInContext(context, bits), value, false))};

    return LLVMMDNodeInContext2(context, parts, 2);
}

/* A loop's metadata starts with a reference to itself. */
static LLVMValueRef loop_metadata(LLVMContextRef context, struct variant variant)
{
    /* Unrolling needs no proof that iterations are independent, so it suits any scalar loop. */
    bool is_scalar = variant.width == 1;
    LLVMMetadataRef parts[] = {
        LLVMTemporaryMDNode(context, NULL, 0),
        hint(context, "llvm.loop.vectorize.width", 32, variant.width),
        hint(context, "llvm.loop.interleave.count", 32, is_scalar ? 1 : variant.interleave),
        hint(context, "llvm.loop.vectorize.predicate.enable", 1, variant.tail == TAIL_MASKED),
        hint(context, "llvm.loop.unroll.count", 32, is_scalar ? variant.interleave : 1),
    };
    LLVMMetadataRef node = LLVMMDNodeInContext2(context, parts, sizeof parts / sizeof parts[0]);

    LLVMMetadataReplaceAllUsesWith(parts[0], node);
    return LLVMMetadataAsValue(context, node);
}

void hints_add(LLVMValueRef function, struct variant variant)
{
    static const char loop[] = "llvm.loop", preferred[] = "prefer-vector-width";
    LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
    unsigned kind = LLVMGetMDKindIDInContext(context, loop, strlen(loop));

    /* For some x86 chips, LLVM would split the widest vectors in two. */
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(context, preferred, strlen(preferred), "512", 3));
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);

        if (LLVMGetMetadata(branch, kind))
            LLVMSetMetadata(branch, kind, loop_metadata(context, variant));
    }
}
