/* c++filt knows both C++ and Rust, and comes with the assembler. */
#include <stdlib.h>

#include "client/probectl/program/program.h"
#include "client/probectl/program/tool.h"
#include "lib/base/text.h"

static bool is_mangled(const struct symbol *symbol)
{
    return symbol && symbol->name && !strchr(symbol->name, '\n') &&
           (text_starts(symbol->name, "_Z") || text_starts(symbol->name, "_R"));
}

/* Rust's older scheme ends a name with a hash, which people leave out. */
static void drop_hash(char *name)
{
    enum { DIGITS = 16 };
    size_t length = strlen(name);
    char *hash = name + length - size_min(length, strlen("::h") + DIGITS);

    if (text_starts(hash, "::h") && strspn(hash + strlen("::h"), "0123456789abcdef") == DIGITS)
        *hash = '\0';
}

void symbols_demangle(struct symbol *const *symbols, size_t count)
{
    struct tool tool;
    bool any = false;

    for (size_t i = 0; i < count; i++)
        any |= is_mangled(symbols[i]);
    if (!any || !tool_open(&tool, NULL))
        return;
    for (size_t i = 0; i < count; i++)
        if (is_mangled(symbols[i]))
            fprintf(tool.input, "%s\n", symbols[i]->name);

    bool ok = tool_run(&tool, (const char *[]){"c++filt", "--no-verbose", NULL}, NULL);
    for (size_t i = 0, size = 0; ok && i < count; i++, size = 0) {
        char *line = NULL;

        if (!is_mangled(symbols[i]))
            continue;
        ok = getline(&line, &size, tool.output) > 0;
        free(symbols[i]->demangled);
        symbols[i]->demangled = ok ? strndup(line, strcspn(line, "\n")) : NULL;
        if (symbols[i]->demangled)
            drop_hash(symbols[i]->demangled);
        free(line);
    }
    tool_close(&tool);
}
