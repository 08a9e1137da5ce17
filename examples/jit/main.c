/* A JIT that asks probed what to emit, and keeps its code for as long as the answers hold. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache.h"
#include "check.h"
#include "jit.h"

enum { DEGREE = 11, EXIT_USAGE = 2 };

/* With no daemon the plan has its defaults. But whoever pins a profile wants those figures. */
static probed_profile *open_profile(void)
{
    probed_error error;
    probed_profile *profile = probed_open(NULL, &error);
    const char *pinned = getenv("PROBED_PROFILE");

    if (!profile && pinned && *pinned) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    if (!profile)
        fprintf(stderr, "using defaults: %s\n", error.message);
    return profile;
}

static void print_choice(const char *kernel, struct choice choice)
{
    enum scheme other = choice.scheme == HORNER ? ESTRIN : HORNER;

    printf("%-12s %s, predicted at %g cycles against %s's %g\n", kernel, scheme_name(choice.scheme),
           choice.cycles[choice.scheme], scheme_name(other), choice.cycles[other]);
}

static LLVMMemoryBufferRef compile(const probed_profile *profile, const struct polynomial *p,
                                   FILE *listing)
{
    struct plan plan = plan_make(profile, p->degree);

    printf("sum_squares  %u accumulators of %u lanes, from %u elements\n", plan.accumulators,
           plan.lanes, plan.min_trips);
    print_choice("chain", plan.chain);
    print_choice("array", plan.array);
    return jit_compile(&plan, p, listing);
}

/* On a hit there is nothing to plan: the same fingerprint would give the same plan. */
static bool obtain(struct jit *jit, const probed_profile *profile, const struct polynomial *p,
                   const char *cache_dir, FILE *listing)
{
    struct cache_entry entry;
    bool caching = cache_dir && cache_locate(&entry, cache_dir, probed_fingerprint(profile), p);
    LLVMMemoryBufferRef object = caching ? cache_read(&entry) : NULL;

    if (object && jit_load(jit, object)) {
        puts("code         from the cache");
        return true;
    }
    object = compile(profile, p, listing);
    if (caching)
        cache_write(&entry, object);
    puts("code         compiled");
    return jit_load(jit, object);
}

static int usage(void)
{
    fputs("Usage: jit-example [-c DIR] [-p]\n"
          "  -c DIR  keep compiled code in this directory\n"
          "  -p      print the IR of what is compiled\n",
          stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    const char *cache_dir = NULL;
    FILE *listing = NULL;

    for (int option; (option = getopt(argc, argv, "c:p")) != -1;) {
        if (option == 'c')
            cache_dir = optarg;
        else if (option == 'p')
            listing = stdout;
        else
            return usage();
    }
    if (optind < argc)
        return usage();

    struct polynomial polynomial = check_polynomial(DEGREE);
    probed_profile *profile = open_profile();
    struct jit jit;

    printf("fingerprint  %016" PRIx64 "\n", probed_fingerprint(profile));
    bool loaded = obtain(&jit, profile, &polynomial, cache_dir, listing);
    probed_close(profile);
    if (!loaded)
        return EXIT_FAILURE;

    bool right = check_kernels(&jit.kernels, &polynomial);
    jit_unload(&jit);
    printf("results      %s plain C\n", right ? "agree with" : "DIFFER from");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
