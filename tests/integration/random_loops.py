"""Seeded C programs that print a hash of all that each of their loops writes."""

import random

TYPES = ["uint8_t", "int16_t", "uint32_t", "uint64_t", "float", "double"]
HEADS = [
    "for (size_t i = 0; i < n; i++)",
    "for (int i = 0; i < (int)n; i++)",
    "for (unsigned i = 1; i <= n; i++)",
    "for (long i = (long)n - 1; i >= 0; i--)",
    "for (size_t i = 3; i + 1 < n; i += 2)",
    "for (size_t row = 0; row < 3; row++) for (size_t i = row; i < n + row; i++)",
    "const size_t i = 0; for (const void *end = a + n; a != end; a++, b++, to++)",
    "for (size_t i = 0; i < 77; i++)",
]

# Each loop runs at many lengths and alignments, and with its arrays overlapping if it allows that.
MAIN = """
static _Alignas(64) unsigned char memory[3][32768];

#define TRY(f, T, OVERLAPS) do { \\
    uint64_t hash = 0; \\
    for (size_t n = 0; n < 700; n += 1 + n / 70 * 13) \\
        for (size_t shift = 0; shift < 2 + OVERLAPS; shift++) { \\
            T *arrays[3] = {(T *)memory[0], (T *)memory[1], (T *)memory[2]}; \\
            size_t used = 3 * n + 300; \\
            for (size_t i = 0; i < 3 * used; i++) \\
                arrays[i % 3][i / 3] = (T)((i * 2654435761u >> 9) % 101) / (T)3; \\
            T *to = shift == 2 ? arrays[1] + 5 : arrays[0] + shift; \\
            T result = f(to, arrays[1] + shift, arrays[2] + 3 * shift, n); \\
            hash = add(add(hash, &result, sizeof result), to, (used - 5) * sizeof(T)); \\
        } \\
    printf(#f " %llx\\n", (unsigned long long)hash); \\
} while (0)

static uint64_t add(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash * 1099511628211u + ((const unsigned char *)bytes)[i];
    return hash;
}
"""


def expression(rng, is_float, depth=2):
    if depth == 0:
        indices = ["i", "i", "i", "i + 1", "2 * i"]
        return rng.choice([*(f"{name}[{rng.choice(indices)}]" for name in "aabb"), "(T)i", "(T)3"])
    left, right = (expression(rng, is_float, rng.randrange(depth)) for _ in range(2))
    operator = rng.choice("+-*>" if is_float else "+-*^&>")
    if operator == ">":
        return f"({left} > {right} ? {left} : (T)1)"
    return f"(T)({left} {operator} {right})"


def function(rng, name):
    kind, overlaps = rng.choice(TYPES), rng.random() < 0.5
    value, other = (expression(rng, kind in ("float", "double")) for _ in range(2))
    body = rng.choice(
        [
            f"to[i] = {value};",
            f"to[i] += {value};",
            f"result += {value};",
            f"to[i] = result = {value};",
            f"to[i] = a[i] - result; result = {value};",
            f"to[i] = {value}; result += {other};",
            f"if (a[i] > 17) to[i] = {value};",
            f"to[2 * i] = {value}; to[2 * i + 1] = {other};",
        ]
    )
    text = f"""#define T {kind}
__attribute__((noinline)) T {name}(T *{"" if overlaps else "restrict"} to, T *a, T *b, size_t n)
{{ T result = 1; {rng.choice(HEADS)} {{ {body} }} return result; }}
#undef T
"""
    return text, f"TRY({name}, {kind}, {int(overlaps)});"


def program(seed, count):
    rng = random.Random(seed)
    functions, calls = zip(*(function(rng, f"loop{i}") for i in range(count)))
    main = "__attribute__((optnone)) int main(void) {", *calls, "}"
    return "\n".join(["#include <stdint.h>\n#include <stdio.h>", *functions, MAIN, *main])
