"""Man pages and completions, against what the programs accept. Tab is pressed in real shells."""

import os
import pty
import re
import select
import shlex
import subprocess
from functools import cache
from pathlib import Path

import pytest
from harness import MUL, PATIENCE_S, PROBECTL, PROBED, ROOT, need, output, run

COMPLETIONS = ROOT / "completions"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Each makes Tab complete as usual, then print the matches in <<>>, clear the line and say [end].
BASH_SETUP = f"""
. {BASH_COMPLETION}
for file in {shlex.quote(str(COMPLETIONS))}/*.bash; do . "$file"; done
spy() {{ "_$1" "$@"; printf '<<%s>>' "${{COMPREPLY[@]}}"; COMPREPLY=(); }}
complete -F spy probectl probed
bind '"\\C-t": complete'
bind '"\\t": "\\C-t\\C-e\\C-uprintf [%s] end\\n"'
"""
ZSH_SETUP = f"""
fpath=({shlex.quote(str(COMPLETIONS))} $fpath)
autoload compinit && compinit -u -D
unsetopt auto_list
compadd() {{
  local -a found
  if [[ " ${{@[1,(i)(-|--)]}} " != *" -"[ODA]" "* ]]; then
    builtin compadd -O found "$@"
    matches+=($found)
  fi
  builtin compadd "$@"
}}
spy() {{ matches=(); zle complete-word; printf '<<%s>>' $matches; BUFFER=; printf '[%s]' end }}
zle -N spy && bindkey '^I' spy
"""


@cache
def help_of(program):
    """probectl's has that of each command after it."""
    text = output(program, "--help")
    names = re.findall(r"^  ([a-z]+) ", text, re.MULTILINE) if program == PROBECTL else []
    return text + "".join(output(program, name, "--help").split("Example")[0] for name in names)


def options_of(program):
    return {"--help", "--version", *re.findall(r"^  (--[\w-]+)", help_of(program), re.MULTILINE)}


def commands():
    return set(re.findall(r"^  ([a-z]+) ", help_of(PROBECTL), re.MULTILINE))


def listed_for(command):
    """The names that end the command's line of help, as in "...: cpu, memory or gpu"."""
    line = re.search(rf"^  {command} \S+ +(?:.*: )?(.*)", help_of(PROBECTL), re.MULTILINE)[1]
    return set(re.split(", | or ", line))


@cache
def accepted_by(command):
    """Each try is wrong in a way that is checked after the option, so that nothing is run."""
    needs_words = command in ("get", "explain", "export", "save", "verify", "diff")
    takes_any = command in ("measure", "fingerprint", "instructions")
    wrong = [] if needs_words else ["--device=cpu"] if takes_any else ["a", "b"]

    def accepts(option):
        value = ["1"] if re.search(rf"{option} [A-Z]", help_of(PROBECTL)) else []
        result = run(PROBECTL, command, *wrong, option, *value)
        assert result.returncode == (0 if option == "--help" else 2), result.stderr
        return f"does not take {option}\n" not in result.stderr

    return set(filter(accepts, options_of(PROBECTL) - {"--version"}))


def test_a_commands_help_has_its_own_options_and_an_example():
    for command in commands():
        options, example = output(PROBECTL, command, "--help").split("Example:\n")
        listed = set(re.findall(r"^  (--[\w-]+)", options, re.MULTILINE))
        assert listed == accepted_by(command) - {"--help"}
        assert example.startswith(f"  probectl {command} ")
        assert set(re.findall(r"--[\w-]+", example)) <= listed


def entries(page, macro):
    text = (ROOT / "man" / page).read_text()
    return set(re.findall(rf"^\.{macro} ([\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("page", ["probectl.1", "probed.3", "probed_code.3", "probed.8"])
def test_mandoc_finds_no_fault(page):
    need("mandoc")
    faults = run("mandoc", "-Tlint", ROOT / "man" / page).stdout.splitlines()
    # The pages refer to each other, and are not installed.
    assert [fault for fault in faults if "referenced manual not found" not in fault] == []


def test_the_pages_cover_the_programs():
    for page, program in ("probed.8", PROBED), ("probectl.1", PROBECTL):
        assert {f"-{flag}" for flag in entries(page, "It Fl")} == options_of(program)
    assert entries("probectl.1", "It Cm") == commands() | listed_for("export")


@pytest.mark.parametrize("library", ["probed", "probed_code"])
def test_the_library_page_has_the_headers_prototypes(library):
    header = (ROOT / f"include/{library}.h").read_text()
    synopsis, description = (ROOT / f"man/{library}.3").read_text().split(".Sh DESCRIPTION")
    prototypes = re.findall(r"^PROBED_API (.*?) ?(probed_\w+)\(([^;]*)\);", header, re.MULTILINE)
    assert {name for _, name, _ in prototypes} == entries(f"{library}.3", "Nm")
    for result, name, parameters in prototypes:
        quoted = " ".join(f'"{parameter.strip()}"' for parameter in parameters.split(","))
        assert f".Ft {result}\n.Fn {name} {quoted}\n" in synopsis
        assert re.search(rf"^\.Fn {name}\b", description, re.MULTILINE)


class Shell:
    def __init__(self, command, setup, home):
        (home / "setup").write_text(f"{setup}\nprintf '[%s]' end\n")
        path = f"{PROBECTL.parent}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(home), "TERM": "xterm", "PROBED_RUN_DIR": str(home)}
        self.terminal, theirs = pty.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.process = subprocess.Popen(
            command, env=env, cwd=home, start_new_session=True, **streams
        )
        os.close(theirs)
        self.type(". ./setup\n")

    def type(self, keys):
        os.write(self.terminal, keys.encode())
        screen = b""
        while b"[end]" not in screen:
            assert select.select([self.terminal], [], [], PATIENCE_S)[0], screen
            screen += os.read(self.terminal, 1 << 16)
        return screen.decode()

    def complete(self, line):
        return set(re.findall("<<([^<>]+)>>", self.type(f"{line}\t")))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=["bash", "zsh"])
def complete(request, tmp_path_factory):
    need(request.param)
    home = tmp_path_factory.mktemp("home")
    (home / "board.json").touch()
    (home / "boards").mkdir()
    if request.param == "zsh":
        shell = Shell(["zsh", "-f", "-i"], ZSH_SETUP, home)
    elif BASH_COMPLETION.exists():
        shell = Shell(["bash", "--norc", "-i"], BASH_SETUP, home)
    else:
        pytest.skip("needs bash-completion")
    yield shell.complete
    shell.close()


def test_commands_and_their_words_complete(complete):
    assert complete("probectl ") == commands()
    assert complete("probectl --profile show --json ex") == {"explain", "export"}
    for command in "show", "measure", "export":
        assert complete(f"probectl {command} ") == listed_for(command)
    assert complete("probectl --wait measure cpu m") == {"memory", "matrix"}
    assert complete("probectl export --output x c") == {"csv", "c-header", "clang"}
    assert complete("probectl export json c") == set()
    assert complete("probectl roofline --type=f6") == {"f64"}


def test_each_command_is_offered_the_options_that_it_takes(complete):
    assert complete("probectl --v") == {"--version"}
    for command in commands():
        assert complete(f"probectl {command} --") == accepted_by(command), command


def test_files_complete(complete):
    for line in "verify", "save", "report", "diff a", "status --profile", "export --output":
        assert complete(f"probectl {line} board.") == {"board.json"}, line
    assert complete("probectl status --run-dir boa") == {"boards"}


def test_keys_come_from_the_daemon_or_profile_on_the_line(complete, daemon, tmp_path):
    assert complete("probectl get cpu.") == set()
    keys = set(daemon.start().keys())
    assert complete(f"probectl get --run-dir {daemon.run_dir} {MUL} cpu") == keys
    assert complete(f"probectl --run-dir={daemon.run_dir} history cpu.mul.i64.l") == {MUL}
    assert daemon.ctl("save", tmp_path / "saved").returncode == 0
    assert complete(f"probectl get --profile {tmp_path}/saved cpu.mul.i64.l") == {MUL}


def test_the_daemons_options_complete(complete):
    assert complete("probed --") == options_of(PROBED)
    assert complete("probed --gpu-api v") == {"vulkan"}
    assert complete("probed --state-dir boa") == {"boards"}
    (group,) = complete("probed --probes cpu,me")
    assert group.endswith("memory")
