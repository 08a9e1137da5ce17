/* Jumps to the method with the caller's arguments untouched. None of them is a float. */
    .text
    .globl objc_msgSend
    .type objc_msgSend, @function
objc_msgSend:
    push %rdi
    push %rsi
    push %rdx
    push %rcx
    push %r8
    push %r9
    push %rax /* aligns the stack */
    call find_method@PLT
    mov %rax, %r11
    pop %rax
    pop %r9
    pop %r8
    pop %rcx
    pop %rdx
    pop %rsi
    pop %rdi
    jmp *%r11

    .section .note.GNU-stack, "", @progbits
