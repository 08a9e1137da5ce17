/* A JIT that picks the fastest variant of each loop, and keeps it while the chip's costs hold. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache.h"
#include "choose.h"
#include "loops.h"

enum { EXIT_USAGE = 2 };

struct options {
    const char *cache_dir;
    uint64_t length;
    bool verbose;
};

/* With no daemon, LLVM chooses. But whoever pins a profile wants those figures. */
static struct advisers open_advisers(void)
{
    probed_error error;
    const char *pinned = getenv("PROBED_PROFILE");
    struct advisers advisers = {.profile = probed_open(NULL, &error)};

    if (!advisers.profile && pinned && *pinned) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    if (!advisers.profile || !(advisers.table = probed_table_open(NULL, &error)))
        fprintf(stderr, "leaving the choice to LLVM: %s\n", error.message);
    advisers.timer = probed_timer_open(NULL, NULL);
    return advisers;
}

static void print_candidate(const struct loop *loop, const struct candidate *candidate)
{
    struct variant variant = candidate->code.variant;

    if (loop->forms[1].ir)
        printf("%s, ", loop->forms[variant.form].name);
    if (variant.width == 0)
        printf("LLVM's own choice");
    else
        printf("width %u, interleave %u, %s", variant.width, variant.interleave,
               variant.tail == TAIL_MASKED ? "masked tail" : "remainder loop");
    if (isfinite(candidate->predicted_cycles))
        printf(": %.0f cycles predicted", candidate->predicted_cycles);
    putchar('\n');
}

static void print_choice(const struct loop *loop, const struct choice *choice, bool verbose)
{
    printf("%-12s ", loop->name);
    print_candidate(loop, choice->winner);
    for (size_t i = 0; verbose && i < choice->count; i++) {
        printf("  %-10s ", i < choice->timed_count ? "timed" : "ranked");
        print_candidate(loop, &choice->candidates[i]);
    }
}

/* A choice made on figures that are not final, or on none, is not kept. */
static bool may_keep(const struct advisers *advisers)
{
    return probed_is_settled(advisers->profile) && probed_table_is_settled(advisers->table);
}

static bool obtain(const struct advisers *advisers, const struct loop *loop,
                   const struct options *options, struct linked *linked)
{
    static struct choice choice;
    struct cache_entry entry;
    bool caching = options->cache_dir && cache_locate(&entry, options->cache_dir,
                                                      probed_fingerprint(advisers->profile), loop);
    LLVMMemoryBufferRef cached = caching ? cache_read(&entry) : NULL;
    bool ok = cached && link_open(linked, cached, loop->name);

    if (cached)
        LLVMDisposeMemoryBuffer(cached);
    if (ok) {
        printf("%-12s from the cache\n", loop->name);
        return true;
    }
    choose(advisers, loop, &choice);
    print_choice(loop, &choice, options->verbose);
    if (caching && may_keep(advisers))
        cache_write(&entry, choice.winner->code.object);
    ok = link_open(linked, choice.winner->code.object, loop->name);
    choice_free(&choice);
    return ok;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    char *end = "";

    for (int option; !*end && (option = getopt(argc, argv, "c:n:v")) != -1;) {
        if (option == 'c')
            options->cache_dir = optarg;
        else if (option == 'n')
            options->length = strtoull(optarg, &end, 10);
        else if (option == 'v')
            options->verbose = true;
        else
            return false;
    }
    return !*end && optind == argc && options->length >= 1 && options->length <= LENGTH_MAX;
}

int main(int argc, char **argv)
{
    struct options options = {.length = 100};
    bool right = true;

    if (!parse_options(argc, argv, &options)) {
        fputs("Usage: jit-example [-c DIR] [-n LENGTH] [-v]\n"
              "  -c DIR     keep the chosen code in this directory\n"
              "  -n LENGTH  the loops' expected length, from 1 to 4096 (100)\n"
              "  -v         list every variant\n",
              stderr);
        return EXIT_USAGE;
    }

    struct advisers advisers = open_advisers();
    printf("fingerprint  %016" PRIx64 "\n", probed_fingerprint(advisers.profile));
    for (unsigned i = 0; right && i < LOOP_COUNT; i++) {
        struct loop loop = loops_get(i, options.length);
        struct linked linked;

        if (!obtain(&advisers, &loop, &options, &linked))
            exit(EXIT_FAILURE);
        right = loops_check(i, linked.function);
        link_close(&linked);
    }
    printf("results      %s plain C\n", right ? "agree with" : "DIFFER from");
    probed_timer_close(advisers.timer);
    probed_table_close(advisers.table);
    probed_close(advisers.profile);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
