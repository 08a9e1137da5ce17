"""The manual's first pages work as printed, and all its links lead somewhere.

The commands and the program are taken from the pages. They run against the installed build, whose
daemon serves a made-up chip, so the output must match the pages in everything but its numbers.
"""

import os
import platform
import re
from urllib.parse import unquote

import pytest
from cores import X86, both, core, modelled, needs_generator
from harness import FIGURES, ROOT, linux_only, need, output
from installation import compiler, is_sanitized
from tables import serve

FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = r"\b[0-9a-f]{16}\b|\b\d+(?:\.\d+)?\b"

CHIP = {
    **FIGURES,
    "cpu.add.f32.latency": 4,
    "cpu.add.f32.rthroughput": 0.5,
    "cpu.l1d.size": 32 << 10,
    "cpu.l1d.line_size": 64,
    "cpu.l2.size": 1 << 20,
}
FORMS = {
    **X86,
    "imul r64, m64": modelled(3, "op1>op1:3", "address>op1:8", multiply=1, load=0.5),
    "sub r64, imm8": modelled(*both(1), alu=0.333),
}


def fenced(page, language):
    return [text for name, text in FENCE.findall((ROOT / page).read_text()) if name == language]


def transcript(page):
    """Each command of the page's console blocks, with the lines that are printed under it."""
    steps = "".join(fenced(page, "console")).split("\n$ ")
    assert steps[0].startswith("$ ")
    return [step.removeprefix("$ ").splitlines() for step in steps]


def shape(lines):
    """A pattern that allows other numbers and column widths, and any lines in place of "..."."""
    pattern = ""
    for line in lines:
        words = (re.split(NUMBER, word) for word in line.split())
        masked = (f"(?:{NUMBER})".join(map(re.escape, parts)) for parts in words)
        pattern += r"(?:.*\n)*" if line == "..." else " *" + " +".join(masked) + r"\n"
    return pattern


@pytest.fixture
def follow(daemon, installed, tmp_path):
    """Types a page's commands into a shell that is set up as the JIT page says."""
    need("as", "cc", "gcc", "pkg-config")
    serve(daemon, core("x86_64", FORMS), figures=CHIP)
    libdir = installed.directory("libdir")
    env = {
        **daemon.env,
        "PATH": f"{installed.directory('bindir')}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(libdir / "pkgconfig"),
        "PKG_CONFIG_SYSROOT_DIR": str(installed.root),
        "LD_LIBRARY_PATH": str(libdir),
    }

    def run_page(page):
        printed = ""
        for command, *expected in transcript(page):
            text = output("sh", "-c", command, env=env, cwd=tmp_path)
            assert re.fullmatch(shape(expected), text), f"{page}: {command} printed:\n{text}"
            printed += text
        return printed

    return run_page


def runs_a_page(test):
    marks = (
        linux_only("follows a page that is written for Linux"),
        pytest.mark.skipif(platform.machine() != "x86_64", reason="the page has x86-64 code"),
        pytest.mark.skipif(is_sanitized(), reason="the page's compiler flags have no sanitizer"),
        needs_generator,
    )
    for mark in marks:
        test = mark(test)
    return test


@runs_a_page
def test_the_readmes_commands(follow, tmp_path):
    follow("README.md")
    assert "</html>" in (tmp_path / "chip.html").read_text()


@runs_a_page
def test_the_jit_pages_program_chooses_and_remembers(follow, daemon, tmp_path):
    [program] = fenced("docs/jit.md", "c")
    (tmp_path / "choose.c").write_text(program)
    strict = "-Wall", "-Wextra", "-Werror", "-fsyntax-only"
    output(*compiler(), *strict, "-I", ROOT / "include", tmp_path / "choose.c")

    printed = follow("docs/jit.md")
    choice = (tmp_path / f"choice-{daemon.call('status')['fingerprint']}").read_text().strip()
    assert f"variant {choice} is fastest" in printed and f"variant {choice}, read from" in printed


def pages():
    """Not from git, so that a release's tarball is checked too."""
    for directory, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if not re.match(r"\.|build|target$|shared$", name)]
        yield from (ROOT / directory / name for name in files if name.endswith(".md"))


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        found.append(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-"))
    repeats = (found[:index].count(name) for index, name in enumerate(found))
    return {f"{name}-{count}" if count else name for name, count in zip(found, repeats)}


def links(page):
    """The relative ones, each as its file and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", target):
            name, _, anchor = unquote(target).partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {os.path.relpath(path, page.parent)} {anchor}"
        for page in pages()
        for path, anchor in links(page)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_links_to_every_page():
    linked = {path for path, _ in links(ROOT / "README.md")}
    assert set((ROOT / "docs").glob("*.md")) <= linked
