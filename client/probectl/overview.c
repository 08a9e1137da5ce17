#include "client/probectl/overview.h"

#include "client/probectl/grid.h"
#include "lib/base/text.h"

enum { ROWS_MAX = 11, COLUMNS_MAX = 5, GAPS_SHOWN = 8 };

/* The key of a cell is the device, its row's segments and its column's. A row with no dot is a
 * suffix. */
struct axis {
    const char *label;
    const char *segments;
};

/* clang-format off */
#define MATRIX_ROW(unit, input, sum) {input " into " sum, "." unit "." input "_" sum}
#define MATRIX_SECTION(title, unit) {"cpu", title, \
     {MATRIX_ROW(unit, "f64", "f64"), MATRIX_ROW(unit, "f32", "f32"), MATRIX_ROW(unit, "f16", "f32"), \
      MATRIX_ROW(unit, "f16", "f16"), MATRIX_ROW(unit, "bf16", "f32"), MATRIX_ROW(unit, "bf16", "bf16"), \
      MATRIX_ROW(unit, "i16", "i64"), MATRIX_ROW(unit, "i16", "i32"), MATRIX_ROW(unit, "i16", "i16"), \
      MATRIX_ROW(unit, "i8", "i32"), MATRIX_ROW(unit, "i8", "i16")}, \
     {{"one core", ".peak"}, {"all cores", ".peak_all"}, {"accumulators", ".accumulators"}, {"threads", ".threads"}}}

static const struct section {
    const char *class;
    const char *title;
    struct axis rows[ROWS_MAX];
    struct axis columns[COLUMNS_MAX];
} sections[] = {
    {"cpu", "64-bit integer",
     {{"add", ".add.i64"}, {"mul", ".mul.i64"}, {"shl", ".shl.i64"}},
     {{"ratio", ".ratio"}, {"latency", ".latency"}, {"rthroughput", ".rthroughput"}}},
    {"cpu", "SIMD peak",
     {{"f32", ".simd.f32"}, {"f64", ".simd.f64"}, {"f16", ".simd.f16"}, {"bf16", ".simd.bf16"}, {"int8", ".simd.i8"}},
     {{"one core", ".peak"}, {"all cores", ".peak_all"}, {"theoretical", ".peak_theoretical"}}},
    MATRIX_SECTION("Apple AMX", "apple_amx"),
    MATRIX_SECTION("Intel AMX", "intel_amx"),
    MATRIX_SECTION("Arm SME", "sme"),
    {"cpu", "Cache",
     {{"L1d", ".l1d"}, {"L2", ".l2"}, {"L3", ".l3"}},
     {{"reported", ".size"}, {"usable", ".usable"}, {"latency", ".latency"}, {"read", ".read.bandwidth"}}},
    {"mem", "Memory",
     {{"one core", ""}, {"all cores", "_all"}},
     {{"read", ".read.bandwidth"}, {"write", ".write.bandwidth"}, {"copy", ".copy.bandwidth"}, {"latency", ".latency_ns"}}},
    {"gpu", "GPU peak",
     {{"multiply-add", ""}},
     {{"f32", ".f32.peak"}, {"f16", ".f16.peak"}, {"f64", ".f64.peak"}, {"launch", ".launch.latency_ns"}}},
    {"gpu", "GPU matrix",
     {{"peak", ""}},
     {{"f32", ".matrix.f32_f32.peak"}, {"f16", ".matrix.f16_f32.peak"}, {"bf16", ".matrix.bf16_f32.peak"}, {"int8", ".matrix.i8_i32.peak"}}},
    {"gpu", "GPU memory",
     {{"bandwidth", ""}},
     {{"read", ".read.bandwidth"}, {"write", ".write.bandwidth"}, {"from host", ".host_to_device.bandwidth"}, {"to host", ".device_to_host.bandwidth"}}},
};
/* clang-format on */

static bool find_cell(const struct profile *profile, const char *device, const struct axis *row,
                      const struct axis *column, size_t *index)
{
    bool row_first = *row->segments == '.';

    return profile_find(profile,
                        format("%s%s%s", device, (row_first ? row : column)->segments,
                               (row_first ? column : row)->segments)
                            .chars,
                        index);
}

static void add_row(struct grid *grid, const struct profile *profile, const char *device,
                    const struct section *section, const struct axis *row)
{
    struct text cells[COLUMNS_MAX] = {0};
    bool any = false;
    size_t index;

    for (size_t i = 0; i < COLUMNS_MAX && section->columns[i].label; i++) {
        bool found = find_cell(profile, device, row, &section->columns[i], &index);

        cells[i] = found ? format_record(profile_record(profile, index)) : format("-");
        any |= found;
    }
    if (!any)
        return;
    grid_add(grid, format("  %s", row->label));
    for (size_t i = 0; i < COLUMNS_MAX; i++)
        grid_add(grid, cells[i]);
}

static bool has_any_cell(const struct profile *profile, const char *device,
                         const struct section *section)
{
    size_t index;

    for (size_t row = 0; row < ROWS_MAX && section->rows[row].label; row++)
        for (size_t column = 0; column < COLUMNS_MAX && section->columns[column].label; column++)
            if (find_cell(profile, device, &section->rows[row], &section->columns[column], &index))
                return true;
    return false;
}

static void add_section(struct grid *grid, const struct profile *profile,
                        const struct section *section)
{
    char device[DEVICE_SIZE];

    /* A device without figures, such as a sleeping GPU, may come before one with them. */
    for (size_t number = 0; number < DEVICES_MAX; number++) {
        key_name_device(device, section->class, number);
        if (!has_any_cell(profile, device, section))
            continue;
        grid_add_row(grid, "");
        grid_add(grid, paint(STYLE_HEADING, number ? format("%s, %s", section->title, device)
                                                   : format("%s", section->title)));
        for (size_t i = 0; i < COLUMNS_MAX && section->columns[i].label; i++)
            grid_add(grid, paint(STYLE_HEADING, format("%s", section->columns[i].label)));
        grid_end_row(grid);
        for (size_t i = 0; i < ROWS_MAX && section->rows[i].label; i++)
            add_row(grid, profile, device, section, &section->rows[i]);
    }
}

static bool same_reason(const struct profile_gap *a, const struct profile_gap *b)
{
    return a->code == b->code && text_equal(a->message, b->message);
}

/* The prefixes that share this gap's reason; empty if an earlier gap has already listed them. */
static struct text list_prefixes(const struct profile *profile, size_t index,
                                 const struct profile_gap *gap)
{
    enum { PREFIXES_WIDTH = 28 };
    struct text list = {""};
    struct profile_gap other;
    size_t more = 0;

    for (size_t i = 0; profile_gap(profile, i, &other); i++) {
        if (!same_reason(gap, &other))
            continue;
        if (i < index)
            return list;
        if (*list.chars && strlen(list.chars) + strlen(other.prefix) > PREFIXES_WIDTH)
            more++;
        else
            text_append(list.chars, sizeof list.chars, "%s%s", *list.chars ? ", " : "  ",
                        other.prefix);
    }
    return more ? format("%s +%zu", list.chars, more) : list;
}

static bool print_gaps(const struct profile *profile, probed_error *error)
{
    struct grid grid = {.alignment = "lll"};
    struct profile_gap gap;
    size_t index = 0;

    for (; grid_rows(&grid) < GAPS_SHOWN && profile_gap(profile, index, &gap); index++) {
        struct text prefixes = list_prefixes(profile, index, &gap);

        if (!*prefixes.chars)
            continue;
        grid_add(&grid, prefixes);
        grid_add(&grid, format("%s", gap_names[gap.code]));
        grid_add(&grid, format("%s", gap.message));
    }
    if (profile_gap(profile, index, &gap))
        grid_add_row(&grid, "  ...");
    if (grid.count > 0)
        printf("\n%s\n", paint(STYLE_HEADING, format("Unavailable")).chars);
    return grid_print(&grid, error);
}

bool overview_print(const struct profile *profile, probed_error *error)
{
    struct grid grid = {.alignment = "lrrrrr"};

    for (size_t i = 0; i < COUNT(sections); i++)
        add_section(&grid, profile, &sections[i]);
    return grid_print(&grid, error) && print_gaps(profile, error);
}
