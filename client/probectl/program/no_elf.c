#include "client/probectl/program/elf.h"

bool elf_read(struct program *program, int fd, const char *path, probed_error *error)
{
    (void)program;
    (void)fd;
    (void)path;
    return FAIL(error, PROBED_ERROR_UNAVAILABLE, "ELF files can be read only on Linux");
}

void elf_close(struct debug *debug)
{
    (void)debug;
}

bool elf_find_source(const struct program *program, const struct section *section, size_t offset,
                     char source[SOURCE_SIZE])
{
    (void)program;
    (void)section;
    (void)offset;
    *source = '\0';
    return false;
}
