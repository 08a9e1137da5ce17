/* The machine code of an object file, an executable, a library or a disassembly, and its names. */
#pragma once

#include "lib/base/error.h"
#include "proto/writer.h"

/* In an object file, symbols from elsewhere and data have been given addresses. */
struct section {
    uint8_t *bytes;
    size_t size;
    uint64_t address;     /* that people see: 0 in an object file */
    uint64_t file_offset; /* 0 if it has none */
    uint64_t debug_address;
};

struct symbol {
    char *name; /* from malloc(); NULL for a function that has lost it */
    char *demangled;
    uint32_t section;
    uint64_t offset, size; /* the size is 0 if it is not known */
    bool is_function, is_local;
};

/* A symbol that is not in the code, but that the reader of assembly wants to know of. */
struct outsider {
    char *name;
    bool is_undefined; /* and used as an address by itself; otherwise it is among the data */
};

/* Zeroed, it is empty. */
struct program {
    const char *arch;
    struct section *sections;
    size_t section_count;
    struct symbol *symbols; /* in the order of the code, once it is finished */
    size_t symbol_count;
    struct outsider *outsiders;
    size_t outsider_count;
    bool has_functions;

    struct writer lists[3]; /* which those three arrays grow in */
    void *storage;          /* of the sections' bytes, for free() */
    struct debug *debug;    /* for ELF */
};

/* Code in which no branch is followed to the outside. */
struct function {
    const struct section *section;
    size_t start, end;           /* in it */
    const struct symbol *symbol; /* NULL for what lies between functions */
};

/* For readers. A failed allocation shows in program_finish(). */
void program_add_section(struct program *program, struct section section);
void program_add_symbol(struct program *program, const char *name, struct symbol symbol);
void program_add_outsider(struct program *program, const char *name, bool is_undefined);
bool program_finish(struct program *program, probed_error *error);

/* An address for the nth symbol that is not in the code, where `time` can map pages. */
uint64_t program_place_outsider(size_t index);

void program_free(struct program *program);

struct function program_function_at(const struct program *program, size_t section, size_t offset);

/* The function's own symbol or, in a program with no functions, the last label before the offset.
 */
const struct symbol *program_name_at(const struct program *program, const struct function *function,
                                     size_t offset);

/* A label at just this place whose name starts so, or NULL. */
const struct symbol *program_label_at(const struct program *program, size_t section, size_t offset,
                                      const char *prefix);

/* "" for NULL. */
const char *symbol_name(const struct symbol *symbol);

/* With c++filt. Without that program, the names stay as they are. */
void symbols_demangle(struct symbol *const *symbols, size_t count);
