/* Kernels whose limit follows from how they are built. Each one's name starts with its cause. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL(name) __attribute__((noinline)) static uint64_t name(void *data, size_t size)

enum { KIB = 1024, MIB = 1024 * KIB, LARGE = 512 * MIB };

static volatile uint64_t sink;

static uint64_t next_random(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
}

static void fill_random(void *data, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        ((uint32_t *)data)[i] = (uint32_t)next_random();
}

static void fill_floats(void *data, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        ((float *)data)[i] = 1;
}

static void fill_pattern(void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)data)[i] = i % 3 ? 200 : 1;
}

/* One ring through all cache lines, in random order. */
static void fill_ring(void *data, size_t size)
{
    void **lines = data;

    for (size_t i = 0; i < size / 8; i += 8)
        lines[i] = &lines[i];
    for (size_t i = size / 64 - 1; i > 0; i--) {
        size_t other = next_random() % i;
        void *kept = lines[8 * i];

        lines[8 * i] = lines[8 * other];
        lines[8 * other] = kept;
    }
}

static void fill_sorted(void *data, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        ((uint32_t *)data)[i] = (uint32_t)i;
}

KERNEL(hash)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = (value ^ ((uint8_t *)data)[i]) * 1099511628211U;
    return value;
}

/* Compilers multiply by nine with an address that is never accessed. */
KERNEL(mix)
{
    uint64_t value = next_random();

    (void)data;
    for (size_t i = 0; i < size; i++)
        value = value * 9 + (value >> 7);
    return value;
}

KERNEL(divide)
{
    uint64_t value = 1;

    for (size_t i = 0; i < size / 4; i++)
        value = (value << 30) / (((uint32_t *)data)[i] | 1) + 12345;
    return value;
}

KERNEL(float_sum)
{
    float sum = 0;

    for (size_t i = 0; i < size / 4; i++)
        sum += ((float *)data)[i];
    return (uint64_t)sum;
}

KERNEL(roots)
{
    for (size_t i = 0; i < size / 4; i++)
        ((float *)data)[i] = sqrtf(((float *)data)[i] + 2);
    return 0;
}

KERNEL(sum)
{
    uint32_t total = 0;

    for (size_t i = 0; i < size / 4; i++)
        total += ((uint32_t *)data)[i];
    return total;
}

KERNEL(triad)
{
    float *restrict a = data;
    const float *restrict b = a + size / 12;
    const float *restrict c = b + size / 12;

    for (size_t i = 0; i < size / 12; i++)
        a[i] = b[i] + 3 * c[i];
    return 0;
}

KERNEL(crc)
{
    const uint32_t *table = data;
    uint32_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = table[(value ^ ((uint8_t *)data)[i]) & 255] ^ value >> 8;
    return value;
}

KERNEL(chase)
{
    static void **node;

    void **at = node ? node : data;
    for (size_t i = 0; i < (size < 64 * KIB ? size : 64 * KIB); i++)
        at = *at;
    node = at;
    return 0;
}

KERNEL(walk_list)
{
    uint64_t total = size;

    for (void **at = *(void **)data; at != data; at = *at)
        total += (uintptr_t)at[1];
    return total;
}

KERNEL(gather)
{
    const uint32_t *values = data;
    uint32_t total = 0;

    for (size_t i = 0; i < 4 * MIB; i++) {
        total += values[values[i] & (size / 4 - 1)];
        __asm__("" : "+r"(total));
    }
    return total;
}

KERNEL(histogram)
{
    uint64_t key = next_random();

    for (size_t i = 0; i < MIB; i++) {
        key = key * 6364136223846793005U + 1;
        ((uint32_t *)data)[key >> 32 & (size / 4 - 1)]++;
    }
    return 0;
}

KERNEL(transpose)
{
    size_t side = (size_t)sqrt((double)size / 16);
    const double *from = data;
    double *to = (double *)data + side * side;

    for (size_t row = 0; row < side; row++)
        for (size_t column = 0; column < side; column++)
            to[column * side + row] = from[row * side + column];
    return 0;
}

KERNEL(one_field)
{
    uint64_t total = 0;

    for (size_t i = 0; i < size / 8; i += 32) {
        total += ((uint64_t *)data)[i];
        __asm__("" : "+r"(total));
    }
    return total;
}

KERNEL(filter)
{
    for (size_t i = 0; i < size; i++)
        if (((uint8_t *)data)[i] > 127)
            sink = i;
    return 0;
}

KERNEL(rare)
{
    for (size_t i = 0; i < size; i++)
        if (((uint8_t *)data)[i] < 50)
            sink = i;
    return 0;
}

KERNEL(coin)
{
    uint64_t state = next_random() | 1;

    (void)data;
    for (size_t i = 0; i < size; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        if (state & 1)
            sink = i;
    }
    return state;
}

KERNEL(interpret)
{
    uint64_t value = 1;

    for (size_t i = 0; i < size; i++) {
        /* clang-format off */
        switch (((uint8_t *)data)[i] & 7) {
        case 0: value += 3; break;
        case 1: value ^= i; break;
        case 2: value <<= 1; break;
        case 3: value -= i; break;
        case 4: sink = value; break;
        case 5: value >>= 2; break;
        case 6: value *= 5; break;
        default: value = ~value;
        }
        /* clang-format on */
    }
    return value;
}

static uint64_t add_one(uint64_t value)
{
    return value + 1;
}

static uint64_t triple(uint64_t value)
{
    return 3 * value;
}

KERNEL(dispatch)
{
    static uint64_t (*const volatile methods[])(uint64_t) = {add_one, triple};
    uint64_t value = 1;

    for (size_t i = 0; i < size; i++)
        value = methods[((uint8_t *)data)[i] & 1](value);
    return value;
}

KERNEL(search)
{
    uint32_t key = (uint32_t)(next_random() % (size / 4));
    size_t low = 0;

    for (size_t high = size / 4; low < high;) {
        size_t middle = (low + high) / 2;

        if (((uint32_t *)data)[middle] < key)
            sink = low = middle + 1;
        else
            high = middle;
    }
    return low;
}

KERNEL(short_runs)
{
    for (size_t i = 0; i < size; i++)
        for (unsigned left = ((uint8_t *)data)[i] % 6U + 1; left > 0;
             left -= 1 + (unsigned)(sink >> 63))
            sink = left;
    return 0;
}

static const struct {
    const char *name;
    uint64_t (*run)(void *data, size_t size);
    void (*fill)(void *data, size_t size);
    size_t size;
} kernels[] = {
    {"core-hash", hash, fill_random, 8 * KIB},
    {"core-hash-large", hash, fill_random, 128 * MIB},
    {"core-mix", mix, fill_random, 8 * KIB},
    {"core-divide", divide, fill_random, 8 * KIB},
    {"core-float-sum", float_sum, fill_floats, 16 * KIB},
    {"core-float-sum-l2", float_sum, fill_floats, 256 * KIB},
    {"core-roots", roots, fill_floats, 8 * KIB},
    {"core-sum", sum, fill_random, 16 * KIB},
    {"core-triad", triad, fill_floats, 12 * KIB},
    {"core-crc", crc, fill_random, 4 * KIB},
    {"core-chase", chase, fill_ring, 16 * KIB},
    {"core-patterned-branch", filter, fill_pattern, 12 * KIB},
    {"memory-chase-l2", chase, fill_ring, 256 * KIB},
    {"memory-chase-l3", chase, fill_ring, 4 * MIB},
    {"memory-chase", chase, fill_ring, LARGE / 4},
    {"memory-list", walk_list, fill_ring, 32 * MIB},
    {"memory-sum", sum, fill_floats, LARGE},
    {"memory-triad", triad, fill_floats, LARGE},
    {"memory-gather", gather, fill_random, LARGE / 2},
    {"memory-histogram", histogram, fill_floats, LARGE / 2},
    {"memory-transpose", transpose, fill_floats, 64 * MIB},
    {"memory-one-field", one_field, fill_floats, LARGE / 2},
    {"branches-filter", filter, fill_random, MIB},
    {"branches-filter-large", filter, fill_random, 32 * MIB},
    {"branches-rare", rare, fill_random, MIB},
    {"branches-coin", coin, fill_random, 4 * KIB},
    {"branches-interpreter", interpret, fill_random, 256 * KIB},
    {"branches-dispatch", dispatch, fill_random, 256 * KIB},
    {"branches-search", search, fill_sorted, 16 * KIB},
    {"branches-short-runs", short_runs, fill_random, 256 * KIB},
};

/* With no argument, it lists them. */
int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (argc < 2)
            puts(kernels[i].name);
        if (argc < 2 || strcmp(argv[1], kernels[i].name) != 0)
            continue;

        void *data = aligned_alloc(64, kernels[i].size);
        if (!data)
            return 1;
        kernels[i].fill(data, kernels[i].size);
        for (clock_t start = clock(); clock() - start < 2 * start + CLOCKS_PER_SEC / 2;)
            for (size_t done = 0; done < 16 * MIB; done += kernels[i].size)
                sink = kernels[i].run(data, kernels[i].size);
        free(data);
    }
    return 0;
}
