/* The vocabulary, looked up among the forms whose costs this chip's table has. */
#pragma once

#include "lib/learn/plan.h"
#include "lib/learn/vocabulary.h"

enum { CHOICE_FORMS_MAX = 4, CHOICES_MAX = 96 };

enum role { ROLE_OPERATION, ROLE_LOAD, ROLE_STORE, ROLE_COPY, ROLE_COUNT };

/* One alternative of the vocabulary. */
struct choice {
    double weight;
    const struct isa_form *forms[2][CHOICE_FORMS_MAX]; /* without a memory operand, and with one */
    size_t counts[2];
};

struct choices {
    struct choice each[CHOICES_MAX];
    size_t count;
};

void choices_find(struct choices *choices, const struct catalogue *catalogue,
                  const struct style *style, const struct words *words, enum role role);

/* By weight. There must be at least one. */
const struct choice *choices_draw(const struct choices *choices, uint64_t *random);
