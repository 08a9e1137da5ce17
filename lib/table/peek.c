#include "lib/table/peek.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/table/image.h"

static struct form_table_summary summarize(const struct form_table *header, off_t size)
{
    const struct model *model = &header->info.model;

    if (memcmp(header->magic, FORM_TABLE_MAGIC, sizeof header->magic) != 0 || header->size != size)
        return (struct form_table_summary){0};
    if (header->format != FORM_TABLE_FORMAT)
        return (struct form_table_summary){true, header->format > FORM_TABLE_FORMAT};
    return (struct form_table_summary){header->measured_count > 0,
                                       header->info.settled &&
                                           (model->measured_at == 0 || model_is_current(model))};
}

/* A table of another format has its own checksum, and is not judged here. */
static bool is_intact(int fd, const struct form_table *header)
{
    struct form_table *table = header->format == FORM_TABLE_FORMAT && header->size >= sizeof *header
                                   ? malloc(header->size)
                                   : NULL;
    bool ok = !table || (pread(fd, table, header->size, 0) == (ssize_t)header->size &&
                         table->size == header->size && table->checksum == table_checksum(table));

    free(table);
    return ok;
}

struct form_table_summary form_table_peek(const char *path, enum peek_depth depth)
{
    struct form_table_summary summary = {0};
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return summary;

    struct form_table *header = calloc(1, sizeof *header); /* too large for a caller's stack */
    if (header && fstat(fd, &status) == 0 && read(fd, header, sizeof *header) > 0)
        summary = summarize(header, status.st_size);
    if (summary.has_costs && depth == PEEK_WHOLE && !is_intact(fd, header))
        summary = (struct form_table_summary){0};
    free(header);
    close(fd);
    return summary;
}
