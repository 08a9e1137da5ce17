#include "client/probectl/diff_forms.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/probectl/form_text.h"
#include "client/probectl/grid.h"
#include "proto/form_codec.h"

struct listing {
    struct writer *writer; /* either may be NULL */
    struct grid *grid;
    size_t listed, within_errors;
};

/* The two sides' values follow. */
static void begin_row(struct listing *listing, const char *name, const char *label)
{
    listing->listed++;
    if (listing->writer) {
        write_text(listing->writer, format("%s: %s", name, label).chars);
        write_map(listing->writer, 2);
    }
    if (listing->grid) {
        grid_add(listing->grid, format_name(name));
        grid_add(listing->grid, format("%s", label));
    }
}

/* Either cost may be NULL. */
static void list(struct listing *listing, const char *name, const struct form_entry entries[2],
                 const struct cost *const costs[2])
{
    char label[COST_LABEL_SIZE];

    cost_label(costs[costs[0] == NULL], label);
    begin_row(listing, name, label);
    for (int side = 0; side < 2; side++) {
        if (listing->grid)
            grid_add(listing->grid, format_cost(costs[side]));
        if (!listing->writer)
            continue;
        write_text(listing->writer, side ? "b" : "a");
        if (costs[side])
            codec_write_cost(listing->writer, &entries[side], costs[side]);
        else
            write_nil(listing->writer);
    }
}

/* Goes through one side's costs. The second side lists only those that the first lacks. */
static void compare_form(struct listing *listing, const struct form_entry entries[2], int side)
{
    const struct form_entry *own = &entries[side];
    const struct form_entry *other = &entries[!side];

    for (const struct cost *cost = own->costs; cost < own->costs + own->cost_count; cost++) {
        const struct cost *costs[2];

        costs[side] = cost;
        costs[!side] = form_cost_like(other, cost);
        if (costs[!side] ? side == 1 : other->cost_count == 0 && cost->kind != COST_RTHROUGHPUT)
            continue;
        if (!costs[!side] || !costs_agree(costs[0], costs[1]))
            list(listing, own->name, entries, costs);
        else
            listing->within_errors += costs[0]->value != costs[1]->value;
    }
}

/* These have no errors. A figure that a model lacks is 0. */
static void compare_models(struct listing *listing, const struct model *a, const struct model *b)
{
    char name[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        const double values[] = {cost_cycles(model_figure(a, i)), cost_cycles(model_figure(b, i))};

        if (values[0] == values[1])
            continue;
        model_figure_name(i, name);
        begin_row(listing, "model", name);
        for (int side = 0; side < 2; side++) {
            if (listing->grid)
                grid_add(listing->grid, format("%g", values[side]));
            if (!listing->writer)
                continue;
            write_text(listing->writer, side ? "b" : "a");
            write_map(listing->writer, 1);
            write_double_field(listing->writer, "value", values[side]);
        }
    }
}

static void compare(struct form_tables tables, struct listing *listing)
{
    const struct form_table *sides[] = {tables.a, tables.b};
    struct form_entry entries[2];

    if (!tables.a || !tables.b)
        return;
    compare_models(listing, &form_table_info(tables.a)->model, &form_table_info(tables.b)->model);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; form_table_at(sides[side], i, &entries[side]); i++) {
            if (!form_table_find(sides[!side], entries[side].name, &entries[!side]))
                entries[!side] = (struct form_entry){.costs = entries[side].costs};
            compare_form(listing, entries, side);
        }
    }
}

size_t diff_forms_write(struct form_tables tables, struct writer *writer)
{
    struct listing listing = {.writer = writer};

    compare(tables, &listing);
    return listing.listed;
}

bool diff_forms_print(struct form_tables tables, probed_error *error)
{
    struct grid grid = {.alignment = "llrr"};
    struct listing listing = {.grid = &grid};

    grid_add_heading(&grid, "form\tcost\tA\tB");
    compare(tables, &listing);
    if (listing.listed + listing.within_errors > 0)
        printf("The instruction tables, %016" PRIx64 " and %016" PRIx64
               ", differ in %zu costs beyond their errors and %zu within them.\n",
               form_table_fingerprint(tables.a), form_table_fingerprint(tables.b), listing.listed,
               listing.within_errors);
    if (listing.listed == 0)
        grid_clear(&grid);
    return grid_print(&grid, error);
}
