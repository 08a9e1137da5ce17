/* Zydis has no list of forms, so this decodes every opcode under every prefix. */
#include <cpuid.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/isa/x86_64/x86.h"

enum { FORMS_MAX = 1 << 15, SLOTS = 2 * FORMS_MAX };

struct listing {
    struct isa_form *forms;
    size_t count;
    uint16_t slots[SLOTS]; /* a hash table of indices, plus one */
};

/* An encoding up to and including its opcode. */
struct stem {
    uint8_t bytes[8];
    size_t size;
};

static uint16_t *find_slot(struct listing *listing, const char *name)
{
    size_t slot = 0;

    for (const char *at = name; *at; at++)
        slot = slot * 131 + (size_t)*at;
    while (listing->slots[slot %= SLOTS] &&
           !text_equal(listing->forms[listing->slots[slot] - 1].name, name))
        slot++;
    return &listing->slots[slot];
}

static struct isa_form *add_named(struct listing *listing, const char *name)
{
    uint16_t *slot = find_slot(listing, name);

    if (*slot || listing->count == FORMS_MAX)
        return NULL;
    *slot = (uint16_t)++listing->count;
    text_copy(listing->forms[*slot - 1].name, FORM_SIZE, name);
    return &listing->forms[*slot - 1];
}

static void fill_form(struct isa_form *form, const uint8_t *bytes, const struct decoded *decoded)
{
    memcpy(form->bytes, bytes, decoded->head.length);
    x86_describe(decoded, &form->sample);
    x86_classify(decoded, form);
}

static void add_form(struct listing *listing, const char *name, const uint8_t *bytes,
                     const struct decoded *decoded, bool taken)
{
    struct isa_form *form = add_named(listing, name);

    if (!form)
        return;
    form->taken = taken;
    fill_form(form, bytes, decoded);
}

/* A few instructions came to AVX-512 first, so a chip may have them in no other encoding. */
static bool chip_lacks_vex(const struct isa_form *form)
{
    enum { EAX, EDX = 3 };
    static const struct {
        const char *extension;
        unsigned word, bit;
    } later[] = {{"avx_vnni", EAX, 4}, {"avx_ifma", EAX, 23}, {"avx_ne_convert", EDX, 5}};

    for (size_t i = 0; i < COUNT(later); i++) {
        unsigned words[4] = {0};

        if (!text_equal(form->extension, later[i].extension))
            continue;
        __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]);
        return !(words[later[i].word] >> later[i].bit & 1);
    }
    return false;
}

/* VEX forms are listed first, and keep the plain name unless the chip can have only the other. */
static void add_decoded(struct listing *listing, const uint8_t *bytes,
                        const struct decoded *decoded)
{
    const char *mnemonic = ZydisMnemonicGetString(decoded->head.mnemonic);
    char name[FORM_SIZE];
    char prefixed[FORM_SIZE];

    /* Reserved hints decode as no-ops too, but may take a load's slot. Compilers use 0f 1f. */
    if (x86_is_nop(decoded) && decoded->head.opcode_map == ZYDIS_OPCODE_MAP_0F &&
        decoded->head.opcode != 0x1f)
        return;
    x86_name(decoded, name);
    uint16_t known = *find_slot(listing, name);
    if (known && !listing->forms[known - 1].sample.encoding &&
        decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        text_format(prefixed, sizeof prefixed, "{evex} %s", name);
        add_form(listing, prefixed, bytes, decoded, false);

        struct isa_form *plain = &listing->forms[known - 1];
        if (chip_lacks_vex(plain)) {
            *plain = (struct isa_form){0};
            text_copy(plain->name, FORM_SIZE, name);
            fill_form(plain, bytes, decoded);
        }
    }
    add_form(listing, name, bytes, decoded, decoded->head.mnemonic == ZYDIS_MNEMONIC_JMP);
    if (decoded->head.meta.category == ZYDIS_CATEGORY_COND_BR && mnemonic[0] == 'j' &&
        decoded->head.cpu_flags->tested) {
        text_format(prefixed, sizeof prefixed, "{taken} %s", name);
        add_form(listing, prefixed, bytes, decoded, true);
    }
}

static bool try_bytes(struct listing *listing, struct stem stem, const uint8_t *rest, size_t size,
                      struct decoded *decoded)
{
    uint8_t bytes[2 * ENCODING_MAX];

    memset(bytes, 0x25, sizeof bytes); /* any immediate, or register 2 in its high nibble */
    memcpy(bytes, stem.bytes, stem.size);
    memcpy(bytes + stem.size, rest, size);
    if (!x86_decode(bytes, ENCODING_MAX, decoded))
        return false;
    add_decoded(listing, bytes, decoded);
    return true;
}

/* Whether other values in ModRM's reg field would give other instructions. */
static bool is_group(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++)
        if (decoded->operands[i].encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG &&
            !x86_is_nop(decoded))
            return false;
    return decoded->head.attributes & ZYDIS_ATTRIB_HAS_MODRM;
}

/* Returns whether the opcode exists. In a group, some register encodings are instructions too. */
static bool try_opcode(struct listing *listing, struct stem stem, bool legacy)
{
    struct decoded decoded;
    bool found = false;
    bool group = true;

    /* From register 1, since a gather's destination, mask and index must differ. */
    for (unsigned i = 1; group && i <= 8; i++) {
        uint8_t reg = (uint8_t)(i % 8 << 3);

        if (try_bytes(listing, stem, (uint8_t[]){0x44 | reg, 0x26, 0}, 3, &decoded)) {
            found = true;
            group = is_group(&decoded);
        }
        for (unsigned rm = 3; rm < (group && legacy ? 11 : 4); rm++) {
            if (try_bytes(listing, stem, (uint8_t[]){0xc0 | reg | rm % 8}, 1, &decoded)) {
                found = true;
                group &= is_group(&decoded);
            }
        }
    }
    return found;
}

static struct stem extend(struct stem stem, const char *bytes)
{
    while (*bytes)
        stem.bytes[stem.size++] = (uint8_t)*bytes++;
    return stem;
}

/* Each of these would make the ModRM byte an opcode, or is a VEX, EVEX or XOP escape. */
static bool is_prefix_or_escape(unsigned opcode)
{
    static const uint8_t others[] = {0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x62, 0x64, 0x65,
                                     0x66, 0x67, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3};

    return opcode >> 4 == 4 || memchr(others, (int)opcode, sizeof others);
}

static void list_legacy(struct listing *listing)
{
    static const char *const prefixes[] = {"",         "\x66",     "\xf2", "\xf3",
                                           "\x66\xf2", "\x66\xf3", "\xf0", "\x66\xf0"};
    static const char *const maps[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};

    for (size_t i = 0; i < COUNT(prefixes) * 2 * COUNT(maps); i++) {
        size_t map = i % COUNT(maps);
        struct stem stem = extend((struct stem){0}, prefixes[i / COUNT(maps) / 2]);

        stem = extend(extend(stem, i / COUNT(maps) % 2 ? "\x48" : ""), maps[map]);
        stem.size++;
        for (unsigned opcode = 0; opcode < 256; opcode++) {
            stem.bytes[stem.size - 1] = (uint8_t)opcode;
            if (map == 0 ? !is_prefix_or_escape(opcode) : map > 1 || (opcode | 2) != 0x3a)
                try_opcode(listing, stem, map < 2);
        }
    }
}

static void list_address_shapes(struct listing *listing)
{
    static const char *const stems[] = {"\x8d", "\x66\x8d", "\x48\x8d"};
    static const uint8_t shapes[][2] = {{0x0e},       {0x4e},       {0x0c, 0x1e}, {0x4c, 0x1e},
                                        {0x0c, 0x9e}, {0x4c, 0x9e}, {0x0c, 0x1d}, {0x0c, 0x9d},
                                        {0x0c, 0x25}, {0x0d}};
    struct decoded decoded;

    for (size_t i = 0; i < COUNT(stems) * COUNT(shapes); i++)
        try_bytes(listing, extend((struct stem){0}, stems[i / COUNT(shapes)]),
                  shapes[i % COUNT(shapes)], 2, &decoded);
}

/* Maps 8 to 10 are AMD's XOP, which has VEX's layout. */
static void list_vex(struct listing *listing)
{
    static const uint8_t maps[] = {1, 2, 3, 8, 9, 10};

    for (size_t map = 0; map < COUNT(maps); map++) {
        for (unsigned i = 0; i < 16 * 256; i++) {
            unsigned w_l_pp = (i >> 11 << 7) | (i >> 8 & 7);
            struct stem stem = {
                {maps[map] < 8 ? 0xc4 : 0x8f, 0xe0 | maps[map], 0x78 | w_l_pp, (uint8_t)i}, 4};

            try_opcode(listing, stem, false);
        }
    }
}

static void list_evex(struct listing *listing)
{
    enum { ZEROING = 0x80, BROADCAST = 0x10, MASKED = 1 };
    static const uint8_t maps[] = {1, 2, 3, 5, 6};
    static const uint8_t variants[] = {MASKED | ZEROING, BROADCAST, BROADCAST | MASKED,
                                       BROADCAST | MASKED | ZEROING};

    for (size_t map = 0; map < COUNT(maps); map++) {
        for (unsigned i = 0; i < 3 * 8 * 256; i++) {
            unsigned w_pp = (i >> 10 & 1) << 7 | (i >> 8 & 3);
            uint8_t last = (uint8_t)(i >> 11 << 5 | 0x08);
            struct stem stem = {{0x62, 0xf0 | maps[map], 0x7c | w_pp, last, (uint8_t)i}, 5};
            bool exists = try_opcode(listing, stem, false);

            stem.bytes[3] = last | MASKED;
            exists |= try_opcode(listing, stem, false);
            for (size_t variant = 0; exists && variant < COUNT(variants); variant++) {
                stem.bytes[3] = last | variants[variant];
                try_opcode(listing, stem, false);
            }
        }
    }
}

struct isa_form *isa_list(size_t *count)
{
    struct listing *listing = calloc(1, sizeof *listing);
    struct isa_form *forms = listing ? calloc(FORMS_MAX, sizeof *forms) : NULL;

    if (forms) {
        listing->forms = forms;
        list_legacy(listing);
        list_address_shapes(listing);
        list_vex(listing);
        list_evex(listing);
        *count = listing->count;
    }
    free(listing);
    return forms;
}
