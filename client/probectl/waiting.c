#include "client/probectl/waiting.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/key.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"

enum { KEYS_SHOWN = 3, INDENT = 2, WIDTH_MAX = 100 };

static const struct {
    const char *cause, *advice;
} remedies[] = {
    {"first_run", "It is under way or due; \"probectl --wait\" waits for it."},
    {"idle_core",
     "probed keeps trying, and \"probectl --settled\" waits for that. To help it, pause "
     "other work and run \"probectl measure\". In a VM, the thread may be another "
     "tenant's."},
    {"quiet_machine", "probed measures them again by itself, once the load has ended. The "
                      "fingerprint does not depend on them."},
    {"retry", "\"probectl get KEY\" gives the reason, and \"probectl measure\" tries again now."},
};

static const char SAVED_ADVICE[] =
    "A saved profile does not change. Measure again with "
    "\"probed --once\", or save it with \"probectl save --settled\".";

static void print_wrapped(const char *text, int indent)
{
    size_t width =
        size_max(size_min(terminal_width(STDOUT_FILENO), WIDTH_MAX), 20) - (size_t)indent;

    while (*text) {
        size_t length = strcspn(text, " ");

        while (text[length] && length + 1 + strcspn(text + length + 1, " ") <= width)
            length += 1 + strcspn(text + length + 1, " ");
        printf("%*s%.*s\n", indent, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

struct text waiting_describe(const msgpack_object *entry)
{
    size_t count = value_count(value_field(entry, "keys"));
    struct text message = format_field(entry, "message");

    /* Its keys are prefixes, each of many figures. */
    if (value_equals(value_field(entry, "for"), "first_run"))
        return format("some figures wait for %s", message.chars);
    return format("%zu %s for %s", count, count == 1 ? "figure waits" : "figures wait",
                  message.chars);
}

static struct text list_keys(const msgpack_object *keys)
{
    struct text list = {""};
    char key[KEY_SIZE];

    for (size_t i = 0; i < size_min(value_count(keys), KEYS_SHOWN); i++) {
        value_text(value_item(keys, i), key, sizeof key);
        text_append(list.chars, sizeof list.chars, "%s%s", i ? ", " : "", key);
    }
    if (value_count(keys) > KEYS_SHOWN)
        text_append(list.chars, sizeof list.chars, " and %zu more, which --json lists",
                    value_count(keys) - KEYS_SHOWN);
    return list;
}

void waiting_print(const msgpack_object *status, bool saved)
{
    const msgpack_object *entries = value_field(status, "waiting");

    for (size_t i = 0; i < value_count(entries); i++) {
        const msgpack_object *entry = value_item(entries, i);

        putchar('\n');
        print_wrapped(format("Waiting: %s", waiting_describe(entry).chars).chars, 0);
        print_wrapped(list_keys(value_field(entry, "keys")).chars, INDENT);
        for (size_t row = 0; row < COUNT(remedies); row++)
            if (value_equals(value_field(entry, "for"), remedies[row].cause))
                print_wrapped(saved ? SAVED_ADVICE : remedies[row].advice, INDENT);
    }
}
