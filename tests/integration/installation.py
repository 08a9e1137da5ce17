"""The build under test, as meson describes and installs it."""

import json
import shlex
from itertools import takewhile
from pathlib import Path

from harness import BUILD, output


def introspect(what, build=BUILD):
    return json.loads((build / f"meson-info/intro-{what}.json").read_text())


def is_sanitized():
    options = {option["name"]: option["value"] for option in introspect("buildoptions")}
    return options["b_sanitize"] not in ("none", [])


def compiler():
    """The build's, with any wrapper such as ccache."""
    command = json.loads((BUILD / "compile_commands.json").read_text())[0]["command"]
    return takewhile(lambda word: not word.startswith("-"), shlex.split(command))


class Installation:
    """The build under test, installed with DESTDIR."""

    def __init__(self, root):
        self.root = root
        self.options = {option["name"]: option["value"] for option in introspect("buildoptions")}
        self.prefix = self.staged(self.options["prefix"])
        output("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)

    def staged(self, path):
        return self.root / str(path).lstrip("/")

    def directory(self, option):
        return self.staged(Path(self.options["prefix"], self.options[option]))
