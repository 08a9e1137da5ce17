"""Prints forms.inc from templates.py. It needs GNU binutils for AArch64.

The assembler shows where each field is: a form is assembled again with one operand changed.
"""

import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from templates import EXTENSIONS, Template

ARCH = "armv8.6-a+sve+crypto+sha3+fp16"
TOKEN = re.compile(
    r"\b(?P<kind>[XWBHSDQVZPGAIJY]|[LM]\d)(?P<access>[=+]?)(?P<lanes>\.\w+)?|\^"
    r"|#(?P<number>[\d.xa-f]+)|\[(?P<lane>\d)\]|\bcond\b|\blabel\b"
)
LETTERS = {"G": "p", "A": "x", "I": "x", "J": "w", "Y": "z"}
PLACES = {"G": "MASK", "A": "ADDRESS", "I": "INDEX", "J": "INDEX", "Y": "INDEX"}
BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
NUMBERS = [
    *(str(n) for n in (0, 3, 7, 15, 31, 63, 255, *(1 << n for n in range(16)))),
    *(str(-(1 << n)) for n in range(6)),
    *("-3", "-12"),
    *("0xffffffff", "0x55555555", "0x5555555555555555", "0xffffffffffffffff"),
    *("2.0", "-31.0", "0.125", "1.9375"),
]


def expand(text: str) -> Iterator[str]:
    if group := re.search(r"\(([^()]*)\)", text):
        for alternative in group[1].split("|"):
            yield from expand(text[: group.start()] + alternative + text[group.end():])
    else:
        yield text


def fill(text: str, variant: str) -> str:
    return re.sub(r"\$(\d)", lambda match: variant.split(",")[int(match[1])], text)


def spell(token: re.Match[str], value: str) -> str:
    """A register's value is its number, or empty in the form's name."""
    kind, lanes = token["kind"], token["lanes"] or ""
    if value == "sp":
        return "wsp" if kind == "W" else "sp"
    if kind and kind[0] in "LM":
        letter = "v" if kind[0] == "L" else "z"
        numbers = (str(int(value) + i) if value else "" for i in range(int(kind[1])))
        return "{" + ", ".join(f"{letter}{number}{lanes}" for number in numbers) + "}"
    if kind:
        return LETTERS.get(kind, kind.lower()) + value + lanes
    return f"#{value}" if token["number"] else f"[{value}]" if token["lane"] else value


@dataclass
class Form:
    text: str
    template: Template
    extension: str
    alias: str
    tokens: list[re.Match[str]] = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = list(TOKEN.finditer(self.text))

    def write(self, values: list[str]) -> str:
        def replace(token: re.Match[str]) -> str:
            if token[0] == "^":
                return self.tokens[0]["kind"].lower() + values[0]
            return spell(token, values[[each.start() for each in self.tokens].index(token.start())])

        return TOKEN.sub(replace, self.text).replace("#!", "#")

    def name(self) -> str:
        words = {"cond": "cond", "label": "label"}
        values = ["imm" if t["number"] else "i" if t["lane"] else "" for t in self.tokens]
        return self.alias or self.write([words.get(t[0], v) for t, v in zip(self.tokens, values)])

    def line(self, index: int = -1, value: str = "") -> str:
        words = {"cond": "ne", "label": "."}
        values = [t["number"] or t["lane"] or words.get(t[0], "0") for t in self.tokens]
        return self.write([value if i == index else v for i, v in enumerate(values)])

    def trials(self, index: int) -> list[str]:
        token = self.tokens[index]
        if token["kind"]:
            return ["1", "8", "16", "sp"]
        if token["number"] or token["lane"]:
            return NUMBERS
        return ["eq", "le", "cs"] if token[0] == "cond" else []


Assembled = dict[str, tuple[int, str]]  # a line's word, and the mnemonic that it disassembles to


def assemble(lines: set[str]) -> Assembled:
    """Leaves out the lines that the assembler refuses."""
    with tempfile.TemporaryDirectory() as directory:
        command = ["aarch64-linux-gnu-as", f"-march={ARCH}", "-W", "-o", f"{directory}/o"]
        kept = sorted(lines)
        while (
            result := subprocess.run(
                command, input="\n".join([*kept, ""]), text=True, capture_output=True
            )
        ).returncode:
            refused = {int(number) for number in re.findall(r":(\d+): Error", result.stderr)}
            assert refused, result.stderr
            kept = [line for number, line in enumerate(kept, 1) if number not in refused]
        listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-dz", f"{directory}/o"])
    rows = re.findall(r":\t([0-9a-f]{8}) \t(\S+)", listing.decode())
    return {line: (int(word, 16), name) for line, (word, name) in zip(kept, rows, strict=True)}


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def describe_register(form: Form, token: re.Match[str], changes: dict[str, int]) -> str:
    kind, before = token["kind"], re.sub(r"\{.*?\}", "", form.text[: token.start()])
    bits = 3 + ("8" in changes) + ("16" in changes)
    place = PLACES.get(kind, f"OP1 + {before.count(',')}")
    file = "GENERAL" if kind in "XWAIJ" else "MASK" if kind in "PG" else "VECTOR"
    access = {"": "READ", "=": "WRITTEN", "+": "READ | WRITTEN"}[token["access"]]
    if changes.get("sp") == 31 * changes["1"]:
        access += " | MAY_BE_SP"
    span = kind[1:] or 1
    return f"{{0x{changes['1']:x}, {bits}, PLACE_{place}, FILE_{file}, {access}, {span}}}"


def memory_bytes(form: Form) -> int:
    """For a list or an SVE register, of one register of 128 bits at most."""
    mnemonic = form.text.split()[0]
    token = next((t for t in form.tokens if t["kind"] and t["kind"] != "A"), None)
    if token and token["kind"][0] in "MZP":
        if not token["lanes"]:
            return 2 if token["kind"] == "P" else 16
        return 16 * BYTES[mnemonic[-1]] // BYTES[token["lanes"][1]]
    if not token or token["kind"][0] == "L":
        lanes = re.match(r"\.(\d*)(\w)", token["lanes"] if token else ".d")
        assert lanes
        return int(lanes[1] or 1) * BYTES[lanes[2]]
    size = BYTES[mnemonic[-1] if mnemonic[-1] in "bhw" else token["kind"].lower()]
    return size * (2 if re.fullmatch("(ld|st)n?p(sw)?", mnemonic) else 1)


def describe(form: Form, assembled: Assembled, layouts: dict[str, int]) -> tuple[int, int, str]:
    word, mnemonic = assembled[form.line()]
    traits = form.template.traits.split()
    free, registers, offset = form.template.free, [], "{0}"
    spellings = mnemonic, form.text.split()[0]  # with equal registers, the sample may be an alias
    for index, token in enumerate(form.tokens):
        results = {value: assembled.get(form.line(index, value)) for value in form.trials(index)}
        changes = {
            value: result[0] ^ word
            for value, result in results.items()
            if result and (result[1] in spellings or token["kind"])
        }
        bits = 0
        for change in changes.values():
            bits |= change
        if token["kind"]:
            registers.append(describe_register(form, token, changes))
            bits = changes["1"] * (7 + 8 * ("8" in changes) + 16 * ("16" in changes))
        elif re.search(r"\[A, #\d+\]$", form.text) and index == len(form.tokens) - 1:
            step = min(int(value) for value in changes if value.isdigit() and value != "0")
            signed = str(f"-{step}" in changes).lower()
            offset = f"{{{lowest_bit(bits)}, {bits.bit_count()}, {step}, {signed}}}"
        free |= bits
    size = memory_bytes(form) if {"LOADS", "STORES"} & set(traits) else 0
    layout = layouts.setdefault(f"{{{offset}, {{{', '.join(registers) or '{0}'}}}}}", len(layouts))
    fixed = ~free & 0xFFFFFFFF
    fields = f"0x{word:08x}, 0x{fixed:08x}, {'|'.join(traits) or 0}, {layout}, {size}"
    tests = len({"SHIFTS_LEFT", "INSERTS"} & set(traits)) + ("SHIFTS_LEFT" in traits)
    ties = sum(int(each.split(",")[0][1:], 16).bit_count() > 1 for each in registers)
    row = f'{{"{form.name()}", "{form.extension}", {fields}}},'
    return word >> 25 & 15, -(fixed.bit_count() + tests + 6 * ties), row


def main() -> None:
    forms = {
        text: Form(text, template, extension, fill(template.name, variant).lower())
        for extension, templates in EXTENSIONS.items()
        for template in templates
        for variant in template.variants.split() or [""]
        for text in expand(fill(template.text, variant))
    }
    samples = assemble({form.line() for form in forms.values()})
    real = [form for form in forms.values() if form.line() in samples]
    assembled = samples | assemble(
        {f.line(i, value) for f in real for i in range(len(f.tokens)) for value in f.trials(i)}
    )
    layouts: dict[str, int] = {}
    rows = sorted((describe(form, assembled, layouts) for form in real), key=lambda row: row[:2])
    print("/* Made by generate.py from templates.py. Do not edit. */")
    print("const struct layout aarch64_layouts[] = {", *(f"{each}," for each in layouts), sep="\n")
    print("};\nconst struct encoding aarch64_encodings[] = {", *(row[2] for row in rows), sep="\n")
    starts = (str(sum(row[0] < group for row in rows)) for group in range(17))
    print(f"}};\nconst uint16_t aarch64_groups[] = {{{', '.join(starts)}}};")
    names = "\n".join(sorted({form.name() for form in real}))
    print(f"static const uint32_t NAMES_CHECKSUM = 0x{zlib.crc32(names.encode()):08x};")


if __name__ == "__main__":
    main()
