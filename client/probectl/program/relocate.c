#include "client/probectl/program/relocate.h"

static const struct field {
    unsigned bytes, shift, bits;
} fields[] = {
    [RELOCATION_BRANCH_26] = {4, 0, 26},  [RELOCATION_BRANCH_19] = {4, 5, 19},
    [RELOCATION_BRANCH_14] = {4, 5, 14},  [RELOCATION_RELATIVE_32] = {4, 0, 0},
    [RELOCATION_ABSOLUTE_32] = {4, 0, 0}, [RELOCATION_ABSOLUTE_64] = {8, 0, 0},
};

void relocate(const struct section *section, uint64_t offset, enum relocation kind, uint64_t target)
{
    struct field field = fields[kind];
    uint64_t value =
        kind >= RELOCATION_ABSOLUTE_32 ? target : target - section->debug_address - offset;

    if (kind == RELOCATION_NONE || offset > section->size || field.bytes > section->size - offset)
        return;
    if (field.bits) {
        uint32_t mask = (1U << field.bits) - 1;
        bool stays = target - section->debug_address <= section->size;
        uint32_t word;

        memcpy(&word, section->bytes + offset, sizeof word);
        value = (word & ~(mask << field.shift)) | (stays ? value / 4 & mask : mask / 2)
                                                      << field.shift;
    }
    memcpy(section->bytes + offset, &value, field.bytes);
}
