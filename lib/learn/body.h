/* The body of a generated loop before it is unrolled, and how it becomes machine code. */
#pragma once

#include "lib/isa/isa.h"

enum { BODY_MAX = 128, STREAMS_MAX = 6 };

/* Memory that a loop walks through, or stays at. */
struct stream {
    uint8_t base;
    bool moves, indexed;
    bool by_rows;   /* it goes on by a stride in a register, and every other access adds that too */
    unsigned bytes; /* that one copy of the body goes on by */
};

struct statement {
    const struct isa_form *form;
    uint8_t numbers[OPERANDS_MAX];
    uint16_t shared; /* a bit for each operand whose register is the same in every lane */
    uint8_t stream;
    int offset;
    bool ahead; /* in the next copy of the body, which then loads it */
};

struct body {
    struct statement statements[BODY_MAX];
    size_t count;
    struct stream streams[STREAMS_MAX];
    size_t stream_count;

    /* A statement's numbers index these. Each lane has its own `lane_size` of them. */
    uint8_t registers[FILE_COUNT][REGISTERS_MAX];
    unsigned lane_size[FILE_COUNT];

    unsigned lanes;  /* copies whose instructions are interleaved */
    unsigned rounds; /* and copies of all that, one after another */
    uint8_t index, counter, stride;
    const struct isa_form *compare; /* NULL if the loop counts down */
    const struct isa_form *advance;
    bool advances_early; /* as compilers schedule it: after the first statement */
    bool is_loop;
};

void body_write(const struct body *body, struct code *code);
