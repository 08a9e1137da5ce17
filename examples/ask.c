#include <probed.h>
#include <stdio.h>

int main(void)
{
    probed_profile *profile = probed_open(NULL, NULL); /* NULL with no daemon, which is fine */
    double cycles = probed_value(profile, "cpu.mul.i64.latency", 3);
    printf("a multiply takes %g cycles (%s)\n", cycles, profile ? "probed" : "a guess");
    probed_close(profile);
}
