/*
 * Preloaded in builds with AddressSanitizer, to leave out the seccomp filter. That runtime opens a
 * file whenever a trap is caught, and dies if it cannot.
 */
__attribute__((visibility("default"))) int seccomp_load(void *filter);

int seccomp_load(void *filter)
{
    (void)filter;
    return 0;
}
