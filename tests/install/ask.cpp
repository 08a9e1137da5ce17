// examples/ask.c as a C++ program would have it.
#include <cstdio>
#include <memory>
#include <probed.h>

int main()
{
    const std::unique_ptr<probed_profile, decltype(&probed_close)> profile(
        probed_open(nullptr, nullptr), probed_close);
    const double cycles = probed_value(profile.get(), "cpu.mul.i64.latency", 3);
    std::printf("a multiply takes %g cycles (%s)\n", cycles, profile ? "probed" : "a guess");
}
