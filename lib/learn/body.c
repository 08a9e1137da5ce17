#include "lib/learn/body.h"

enum { STEP_MAX = 4095, SCALE_MAX = 8, ROW_BYTES_MAX = 64 };

/* The shared index goes on by the smallest stream's step, and the others scale it if they can. */
static unsigned index_bytes(const struct body *body)
{
    unsigned least = 0;

    for (const struct stream *each = body->streams; each < body->streams + body->stream_count;
         each++)
        if (each->indexed && each->bytes && (least == 0 || each->bytes < least))
            least = each->bytes;
    return least;
}

static unsigned scale_of(const struct body *body, const struct stream *stream)
{
    unsigned scale = stream->indexed && stream->bytes
                         ? stream->bytes / (unsigned)size_max(1, index_bytes(body))
                         : 0;

    return scale <= SCALE_MAX && (scale & (scale - 1)) == 0 &&
                   scale * index_bytes(body) == stream->bytes
               ? scale
               : 0;
}

static void write_statement(const struct body *body, const struct statement *statement,
                            unsigned lane, unsigned round, bool advanced, struct code *code)
{
    const struct instruction *sample = &statement->form->sample;
    const struct stream *stream = &body->streams[statement->stream];
    unsigned scale = scale_of(body, stream);
    unsigned copy = stream->moves ? round * body->lanes + lane : 0;
    struct address address = {stream->base, scale ? body->index : REGISTERS_MAX, (uint8_t)scale,
                              statement->offset + (int)((copy + statement->ahead) * stream->bytes)};
    uint8_t numbers[OPERANDS_MAX];

    if (stream->by_rows && copy % 2 && body->lanes * body->rounds * stream->bytes <= ROW_BYTES_MAX)
        address = (struct address){stream->base, body->stride, 1,
                                   statement->offset + (int)((copy - 1) * stream->bytes)};
    else if (advanced && stream->moves && !stream->by_rows)
        address.displacement -= (int)(body->lanes * body->rounds * stream->bytes);
    for (unsigned i = 0; i < sample->operand_count; i++) {
        enum file file = sample->operands[i].file;
        unsigned shift = statement->shared >> i & 1 ? 0 : lane * body->lane_size[file];

        numbers[i] = body->registers[file][statement->numbers[i] + shift];
    }
    isa_emit(&(struct assembly){.code = code, .form = statement->form, .address = &address},
             numbers, 0);
}

/* On two registers, the first of which is also any result. */
static void write_pair(const struct isa_form *form, uint8_t first, uint8_t second,
                       struct code *code)
{
    uint8_t numbers[OPERANDS_MAX] = {first, first};
    unsigned last = 0;

    for (unsigned i = 0; i < form->sample.operand_count; i++)
        last = form->sample.operands[i].file == FILE_GENERAL ? i : last;
    numbers[last] = second;
    isa_emit(&(struct assembly){.code = code, .form = form}, numbers, 0);
}

/* Returns a register that it has changed, if any. */
static uint8_t write_advances(const struct body *body, struct code *code)
{
    unsigned copies = body->lanes * body->rounds;
    uint8_t changed = body->index;

    for (const struct stream *each = body->streams; each < body->streams + body->stream_count;
         each++) {
        code->failed |= each->moves && copies * each->bytes > STEP_MAX;
        if (!each->moves || !each->bytes || scale_of(body, each))
            continue;
        changed = each->base;
        if (each->by_rows && copies * each->bytes <= ROW_BYTES_MAX)
            write_pair(body->advance, each->base, body->stride, code);
        else
            isa_append_advance(code, each->base, copies * each->bytes);
    }
    if (index_bytes(body))
        isa_append_advance(code, changed = body->index, copies * index_bytes(body));
    return changed;
}

void body_write(const struct body *body, struct code *code)
{
    uint8_t changed = body->index;

    for (unsigned round = 0; round < body->rounds; round++) {
        for (size_t i = 0; i < body->count; i++) {
            for (unsigned lane = 0; lane < body->lanes; lane++)
                write_statement(body, &body->statements[i], lane, round,
                                body->advances_early && round + i > 0, code);
            if (body->advances_early && round + i == 0)
                changed = write_advances(body, code);
        }
    }
    if (!body->is_loop)
        return;
    if (!body->advances_early)
        changed = write_advances(body, code);
    if (body->compare)
        write_pair(body->compare, changed, body->counter, code);
    else
        isa_append_countdown(code, body->counter, NULL);
    isa_append_loop_branch(code, 0);
}
