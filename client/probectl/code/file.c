#include "client/probectl/code/file.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "client/probectl/load.h"
#include "client/probectl/program/elf.h"
#include "client/probectl/program/tool.h"
#include "lib/base/encoding.h"
#include "lib/base/text.h"

#define TEXT_SIZE_MAX (64 * MIB)

static const char ELF_MAGIC[] = "\177ELF";

static const struct {
    const char *magic, *advice;
} foreign[] = {
    {"!<arch>\n", "an archive; take its object files out with \"ar x\""},
    {"\xcf\xfa\xed\xfe",
     "a Mach-O file, and only ELF is supported; give what \"llvm-objdump -d\" prints for it"},
    {"\xca\xfe\xba\xbe", "a Mach-O or Java file, and only ELF is supported"},
    {"MZ\x90",
     "a Windows program, and only ELF is supported; give what \"llvm-objdump -d\" prints for it"},
    {"\x64\x86", "a Windows object file, and only ELF is supported; give what \"llvm-objdump -d\" "
                 "prints for it"},
    {"BC\xc0\xde", "LLVM bitcode, which has no machine code; compile it without -flto"},
    {"#!/", "a script; give the program that it runs"},
};

/* What web pages and word processors put in place of a space. */
static const char *const spaces[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x87", "\xe2\x80\x8b"};

/* Old Macs end a line with CR alone. */
static void unify(char *text)
{
    char *out = text;

    for (const char *at = text; *at;) {
        size_t skipped = 0;

        for (size_t i = 0; *at & 0x80 && i < COUNT(spaces); i++)
            skipped = text_starts(at, spaces[i]) ? strlen(spaces[i]) : skipped;
        at += text_starts(at, "\r\n");
        *out++ = (char)(skipped ? ' ' : *at == '\r' ? '\n' : *at);
        at += size_max(1, skipped);
    }
    *out = '\0';
}

/* clang writes NULs into comments. One anywhere else means that this is no text. */
static bool blank_nuls(char *text, size_t size)
{
    bool in_comment = false;

    for (char *at = text; at < text + size; at++) {
        in_comment = *at != '\n' && (in_comment || *at == '#' || *at == '/');
        if (*at == '\0' && !in_comment)
            return false;
        if (*at == '\0')
            *at = ' ';
    }
    return true;
}

bool code_file_to_text(const char *bytes, size_t size, char **text, probed_error *error)
{
    struct file_content utf8;

    for (size_t i = 0; i < COUNT(foreign); i++)
        if (size >= strlen(foreign[i].magic) &&
            memcmp(bytes, foreign[i].magic, strlen(foreign[i].magic)) == 0)
            return FAIL(error, PROBED_ERROR_DAMAGED, "the input is %s", foreign[i].advice);
    if (size > TEXT_SIZE_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "the input is larger than the limit of %zu MiB",
                    TEXT_SIZE_MAX / MIB);
    if (!encoding_to_utf8(bytes, size, &utf8, error))
        return false;
    if (!blank_nuls(utf8.data, utf8.size)) {
        free(utf8.data);
        return FAIL(
            error, PROBED_ERROR_DAMAGED,
            "the input is not text; give an ELF file, assembly, or machine code in hex with "
            "--hex");
    }
    *text = utf8.data;
    unify(*text);
    return true;
}

/* elfutils needs a file that it can map, which a pipe is not. */
static bool read_binary(FILE *in, const char *path, struct program *program, probed_error *error)
{
    struct stat status;

    if (fstat(fileno(in), &status) == 0 && S_ISREG(status.st_mode))
        return elf_read(program, fileno(in), path, error);

    FILE *copy = tool_copy(in, ELF_MAGIC, BINARY_SIZE_MAX, error);
    if (!copy)
        return false;

    bool ok = elf_read(program, fileno(copy), "", error);
    fclose(copy);
    return ok;
}

bool code_file_read(const char *path, struct program *program, char **text, probed_error *error)
{
    FILE *in = text_equal(path, "-") ? stdin : fopen(path, "rb");
    char head[sizeof ELF_MAGIC] = "";
    struct writer bytes = {0};
    bool ok;

    if (!in)
        return FAIL_ERRNO(error, "cannot open %s", path);
    write_raw(&bytes, head, fread(head, 1, strlen(ELF_MAGIC), in));
    if (text_equal(head, ELF_MAGIC))
        ok = read_binary(in, path, program, error) || FAIL_WITHIN(error, "%s", path);
    else
        ok = (load_stream(in, TEXT_SIZE_MAX, &bytes, error) || FAIL_WITHIN(error, "%s", path)) &&
             code_file_to_text(bytes.data, bytes.size, text, error);
    writer_free(&bytes);
    if (in != stdin)
        fclose(in);
    return ok;
}
