#include "client/probectl/explain/mappings.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/probectl/program/elf.h"
#include "client/probectl/program/tool.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"

/* Copying more would take so long that samples are lost. */
#define COPIED_BYTES_MAX (128 * MIB)

struct mapping {
    uint64_t address, size, file_offset;
    struct binary *binary;
};

struct process {
    pid_t pid;
    struct writer list; /* of mappings; a later one hides those before it */
};

static int by_pid(const void *first, const void *second)
{
    return ((const struct process *)first)->pid - ((const struct process *)second)->pid;
}

static int by_file(const void *first, const void *second)
{
    const struct binary *a = first;
    const struct binary *b = second;

    if (a->version != b->version)
        return a->version > b->version ? 1 : -1;
    return a->inode != b->inode ? (a->inode > b->inode ? 1 : -1) : strcmp(a->path, b->path);
}

static struct process *find_process(struct mappings *mappings, pid_t pid)
{
    struct process **found = tfind(&(struct process){.pid = pid}, &mappings->process_tree, by_pid);
    struct process *process = found ? *found : calloc(1, sizeof *process);

    if (found || !process)
        return process;
    process->pid = pid;
    if (tsearch(process, &mappings->process_tree, by_pid))
        return process;
    free(process);
    return NULL;
}

static struct binary *find_binary(struct mappings *mappings, char *path, uint64_t inode)
{
    struct stat status;
    struct binary key = {.path = path,
                         .inode = inode,
                         .version =
                             inode && stat(path, &status) == 0
                                 ? fnv_u64((uint64_t)status.st_mtime, (uint64_t)status.st_size)
                                 : 0};
    struct binary **found = tfind(&key, &mappings->binary_tree, by_file);
    struct binary *binary = found ? *found : malloc(sizeof *binary);

    if (found || !binary)
        return binary;
    *binary = (struct binary){
        .path = strdup(path), .inode = inode, .version = key.version, .next = mappings->binaries};
    mappings->binaries = binary;
    return binary->path && tsearch(binary, &mappings->binary_tree, by_file) ? binary : NULL;
}

bool mappings_update(struct mappings *mappings, const struct perf_record *record)
{
    struct process *process = find_process(mappings, record->pid);

    if (!process)
        return false;
    if (record->kind == PERF_MAPPING) {
        struct mapping mapping = {
            record->mapping.address, record->mapping.size, record->mapping.file_offset,
            find_binary(mappings, record->mapping.path, record->mapping.inode)};

        if (mapping.binary)
            write_raw(&process->list, &mapping, sizeof mapping);
        return mapping.binary && !process->list.failed;
    }
    writer_free(&process->list);

    const struct process *parent =
        record->kind == PERF_FORK ? find_process(mappings, record->parent) : NULL;
    if (parent && parent->list.size > 0)
        write_raw(&process->list, parent->list.data, parent->list.size);
    return !process->list.failed;
}

/* elfutils maps the file, so we would die of SIGBUS if the command then cut it short. */
static bool read_copy(struct binary *binary, FILE *file, size_t size, probed_error *error)
{
    FILE *copy = size <= COPIED_BYTES_MAX ? tool_copy(file, "", COPIED_BYTES_MAX, NULL) : NULL;
    bool ok = elf_read(&binary->program, fileno(copy ? copy : file), binary->path, error);

    if (copy)
        fclose(copy);
    return ok;
}

static bool read_binary(struct binary *binary, probed_error *error)
{
    struct stat status;

    if (binary->inode == 0)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "it is in no file, as a JIT's code is");

    int fd = open(binary->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = fd >= 0 ? fdopen(fd, "rb") : NULL;
    if (!file) {
        error_set_errno(error, "cannot open it");
        if (fd >= 0)
            close(fd);
        return false;
    }

    bool ok = ((fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) ||
               FAIL(error, PROBED_ERROR_UNAVAILABLE, "it is no regular file")) &&
              read_copy(binary, file, (size_t)status.st_size, error);
    fclose(file);
    return ok;
}

static bool find_in_file(struct binary *binary, uint64_t file_offset, struct code_address *found)
{
    const struct program *program = &binary->program;

    binary->sample_count++;
    if (!binary->is_read && !read_binary(binary, &binary->failure))
        program_free(&binary->program);
    binary->is_read = true;
    for (size_t i = 0; i < program->section_count; i++) {
        *found = (struct code_address){binary, i, file_offset - program->sections[i].file_offset};
        if (found->offset < program->sections[i].size)
            return true;
    }
    return false;
}

bool mappings_find(struct mappings *mappings, pid_t pid, uint64_t address,
                   struct code_address *found)
{
    const struct process *process = find_process(mappings, pid);

    for (size_t i = process ? process->list.size / sizeof(struct mapping) : 0; i-- > 0;) {
        const struct mapping *mapping = (const struct mapping *)(void *)process->list.data + i;

        if (address - mapping->address < mapping->size)
            return find_in_file(mapping->binary, address - mapping->address + mapping->file_offset,
                                found);
    }
    return false;
}

void mappings_free(struct mappings *mappings)
{
    while (mappings->process_tree) {
        struct process *process = *(struct process **)mappings->process_tree;

        tdelete(process, &mappings->process_tree, by_pid);
        writer_free(&process->list);
        free(process);
    }
    for (struct binary *binary; (binary = mappings->binaries); free(binary)) {
        mappings->binaries = binary->next;
        if (binary->path)
            tdelete(binary, &mappings->binary_tree, by_file);
        program_free(&binary->program);
        free(binary->path);
    }
}
