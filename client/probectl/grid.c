#include "client/probectl/grid.h"

#include <unistd.h>

#include "lib/base/terminal.h"

enum { COLUMNS_MAX = 12, GUTTER = 2, FOLD_INDENT = 6 };

void grid_add(struct grid *grid, struct text text)
{
    /* The array doubles whenever the count reaches a power of two. */
    if ((grid->count & (grid->count - 1)) == 0) {
        char **cells = realloc(grid->cells, size_max(1, 2 * grid->count) * sizeof *cells);

        if (!cells) {
            grid->out_of_memory = true;
            return;
        }
        grid->cells = cells;
    }
    grid->cells[grid->count] = strdup(text.chars);
    if (grid->cells[grid->count])
        grid->count++;
    else
        grid->out_of_memory = true;
}

static void add_cells(struct grid *grid, const char *cells, bool heading)
{
    for (size_t length;; cells += length + 1) {
        length = strcspn(cells, "\t");
        struct text cell = format("%.*s", (int)length, cells);

        grid_add(grid, heading ? paint(STYLE_HEADING, cell) : cell);
        if (cells[length] == '\0')
            break;
    }
    grid_end_row(grid);
}

void grid_add_row(struct grid *grid, const char *cells)
{
    add_cells(grid, cells, false);
}

void grid_add_heading(struct grid *grid, const char *cells)
{
    add_cells(grid, cells, true);
}

void grid_end_row(struct grid *grid)
{
    while (grid->count % strlen(grid->alignment) != 0 && !grid->out_of_memory)
        grid_add(grid, (struct text){""});
}

size_t grid_rows(const struct grid *grid)
{
    return grid->count / strlen(grid->alignment);
}

/* In characters, less what paint() added. */
static size_t width_of(const char *text)
{
    size_t width = 0;

    for (bool escaped = false; *text; text++) {
        escaped |= *text == '\033';
        width += !escaped && (*text & 0xc0) != 0x80;
        escaped &= *text != 'm';
    }
    return width;
}

bool grid_print(struct grid *grid, probed_error *error)
{
    size_t columns = strlen(grid->alignment);
    size_t widths[COLUMNS_MAX] = {0};
    size_t room = terminal_width(STDOUT_FILENO);
    size_t last_starts_at = 0;
    size_t owed = 0; /* spaces are held back, so that no line ends in them */
    bool ok = !grid->out_of_memory || FAIL_MEMORY(error);

    for (size_t i = 0; i < grid->count; i++)
        widths[i % columns] = size_max(widths[i % columns], width_of(grid->cells[i]));
    for (size_t column = 0; column + 1 < columns; column++)
        last_starts_at += widths[column] ? widths[column] + GUTTER : 0;
    for (size_t i = 0; ok && i < grid->count; i++) {
        size_t column = i % columns;
        size_t padding = widths[column] - width_of(grid->cells[i]);
        bool right = grid->alignment[column] == 'r';

        owed += right ? padding : 0;
        if (*grid->cells[i]) {
            if (column + 1 == columns && !right &&
                last_starts_at + width_of(grid->cells[i]) > room) {
                putchar('\n');
                owed = FOLD_INDENT;
            }
            printf("%*s%s", (int)owed, "", grid->cells[i]);
            owed = 0;
        }
        owed += (right ? 0 : padding) + (widths[column] ? GUTTER : 0);
        if (column + 1 == columns) {
            putchar('\n');
            owed = 0;
        }
    }
    grid_clear(grid);
    return ok;
}

void grid_clear(struct grid *grid)
{
    for (size_t i = 0; i < grid->count; i++)
        free(grid->cells[i]);
    free(grid->cells);
    *grid = (struct grid){.alignment = grid->alignment};
}
