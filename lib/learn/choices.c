#include "lib/learn/choices.h"

#include "lib/base/random.h"
#include "lib/base/text.h"

/* A form has a mask only where the words ask for one. A base that moves would leave its array. */
static bool is_plain(const struct isa_form *form, const char *start)
{
    const struct operand *base = instruction_operand(&form->sample, PLACE_ADDRESS);

    return !strstr(form->name, "bcst") && !(base && base->written) &&
           (strchr(start, '{') ||
            (!strchr(form->name, '{') && !instruction_operand(&form->sample, PLACE_MASK)));
}

static bool suits(const struct isa_form *form, const struct style *style, enum role role,
                  bool names_operands)
{
    const struct operand *memory = instruction_operand(&form->sample, PLACE_MEMORY);
    bool stores = memory && memory->written && !form->sample.stack_bytes;
    unsigned bytes = form->vector_bytes ? form->vector_bytes : form->sample.vector_bytes;

    if (form->vector_bytes && !form->sample.vector_bytes) /* it works on masks alone */
        return !memory;
    return (bytes == style->vector_bytes ||
            (names_operands && role != ROLE_COPY && bytes < style->vector_bytes)) &&
           (form->sample.vector_bytes > 0) == (style->vector_bytes > 0) &&
           stores == (role == ROLE_STORE) && (role != ROLE_LOAD || memory);
}

static void find_forms(struct choice *choice, const struct catalogue *catalogue,
                       const struct style *style, const char *start, enum role role)
{
    size_t length = strlen(start);
    struct form_entry entry;

    for (const struct isa_form *form = catalogue->forms; form < catalogue->forms + catalogue->count;
         form++) {
        if (form->name[1] != start[1] || strncmp(form->name, start, length) != 0 ||
            !is_plain(form, start) ||
            !suits(form, style, role, start[length - 1] != ' ' && role == ROLE_LOAD) ||
            !form_table_find(catalogue->table, form->name, &entry) || !form_is_modelled(&entry))
            continue;

        bool accesses = instruction_operand(&form->sample, PLACE_MEMORY);
        if (choice->counts[accesses] < CHOICE_FORMS_MAX)
            choice->forms[accesses][choice->counts[accesses]++] = form;
    }
}

void choices_find(struct choices *choices, const struct catalogue *catalogue,
                  const struct style *style, const struct words *words, enum role role)
{
    choices->count = 0;
    for (; words->weight; words++) {
        size_t first = choices->count;

        for (const char *at = words->starts; *at && choices->count < CHOICES_MAX;
             at += *at == '|') {
            struct choice *choice = memset(&choices->each[choices->count], 0, sizeof *choice);
            int length = (int)strcspn(at, "|");
            char start[FORM_SIZE];

            text_format(start, sizeof start, "%s%.*s", style->prefix, length, at);
            find_forms(choice, catalogue, style, start, role);
            choices->count += choice->counts[false] + choice->counts[true] > 0;
            at += length;
        }
        for (size_t i = first; i < choices->count; i++)
            choices->each[i].weight = words->weight / (double)(choices->count - first);
    }
}

const struct choice *choices_draw(const struct choices *choices, uint64_t *random)
{
    double left = 0;
    size_t i = 0;

    for (size_t each = 0; each < choices->count; each++)
        left += choices->each[each].weight;
    for (left *= random_unit(random); i + 1 < choices->count && left >= choices->each[i].weight;
         i++)
        left -= choices->each[i].weight;
    return &choices->each[i];
}
