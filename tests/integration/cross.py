"""Builds the parts that need only libc for any architecture, and emulates it."""

import functools

from harness import ROOT, need, output

CPU = "lib/probes/cpu"
OP_SOURCES = [
    *(f"{CPU}/{name}.c" for name in ("check", "op", "lane", "lookup", "operation")),
    *(f"{CPU}/operations_{name}.c" for name in ("lane", "whole")),
    "lib/host/linux/cpu_flags.c",
    "tests/tools/fake_hwprobe.c",
]
FLAGS = "-std=gnu11 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -ffp-contract=off".split()


def flags(arch):
    return [*FLAGS, f'-DPROBED_ARCH="{arch}"', f"-I{ROOT}", f"-I{ROOT}/include"]


class Builder:
    """Compiles each source once for each architecture and compiler."""

    def __init__(self, directory):
        self.directory = directory

    @functools.cache
    def compile(self, arch, source, compiler):
        command = [f"{arch}-linux-gnu-gcc"]
        if compiler == "clang":
            command = ["clang", f"--target={arch}-linux-gnu"]
        need(command[0], f"{arch}-linux-gnu-gcc")  # clang borrows its headers
        path = self.directory / f"{arch}-{compiler}-{source.replace('/', '-')}.o"
        output(*command, *flags(arch), "-Dsyscall=fake_syscall", "-c", ROOT / source, "-o", path)
        return path

    @functools.cache
    def link(self, arch, *objects):
        path = objects[0].with_suffix("")
        output(f"{arch}-linux-gnu-gcc", "-static", *objects, "-lm", "-o", path)
        return path

    def check_ops(self, arch, table=None, compiler="gcc"):
        sources = [*OP_SOURCES, f"{CPU}/scalar.c", "tests/tools/check_ops.c"]
        kernels = self.compile(arch, f"{CPU}/ops/{table or arch}.c", compiler)
        rest = [self.compile(arch, source, "gcc") for source in sources]
        return self.link(arch, kernels, *rest)


def emulator(arch, cpu):
    need(f"qemu-{arch}")
    return f"qemu-{arch}", "-cpu", cpu
