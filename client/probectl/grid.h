/* Rows of cells, printed with each column as wide as its widest. */
#pragma once

#include "client/probectl/format.h"

struct grid {
    const char *alignment; /* a letter for each column: l or r */
    char **cells;
    size_t count;
    bool out_of_memory;
};

/* Fills the next cell, row by row. */
void grid_add(struct grid *grid, struct text text);

/* Fills a row from text with a tab between cells. */
void grid_add_row(struct grid *grid, const char *cells);
void grid_add_heading(struct grid *grid, const char *cells);

/* Leaves the rest of the row empty. */
void grid_end_row(struct grid *grid);

size_t grid_rows(const struct grid *grid);

/* Prints to standard output, and empties the grid. A last column of text that the terminal has no
 * room for goes below its row. */
bool grid_print(struct grid *grid, probed_error *error);
void grid_clear(struct grid *grid);
