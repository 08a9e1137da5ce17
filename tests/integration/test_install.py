"""The main job from an installed copy. scripts/test-install and test-vm do the slow cases."""

import re
import shlex
import subprocess
import sys
import tempfile

import pytest
from harness import BUILD, MUL, PATIENCE_S, ROOT, need, output
from installation import compiler, introspect, is_sanitized

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses GNU ld's options")

SOURCES = {"c": ROOT / "examples/ask.c", "c++": ROOT / "tests/install/ask.cpp"}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def served(installed):
    """The environment of a client, once the installed daemon and worker have measured."""
    bindir = installed.directory("bindir")
    # Not pytest's own directory: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="probed-", dir="/tmp") as directory:
        env = {"PROBED_RUN_DIR": directory, "PROBED_STATE_DIR": directory}
        # The interval keeps a noisy run from being repeated while the tests compare figures.
        command = [bindir / "probed", "--probes=cpu", "--min-interval=3600"]
        with subprocess.Popen(command, env=env, cwd=directory) as daemon:
            try:
                output(bindir / "probectl", "status", "--wait", env=env)
                yield env
            finally:
                daemon.terminate()
            assert daemon.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("function, page", [("open", "PROBED"), ("predict", "PROBED_CODE")])
def test_each_function_has_a_manual_page(installed, function, page):
    need("man")
    text = output("man", "-M", installed.directory("mandir"), f"probed_{function}")
    assert text.startswith(f"{page}(3)")


def compiler_for(language):
    """The build's own family, since an instrumented library needs its compiler's runtime."""
    if language == "c":
        return [*compiler(), "-std=c99"]
    name = "clang++" if "clang" in output(*compiler(), "--version") else "g++"
    need(name, "g++")  # clang borrows its library
    return [name, "-std=c++11"]


def library_flags(installed, linking):
    need("pkg-config")
    libdir = installed.directory("libdir")
    query = ["pkg-config", f"--define-variable=prefix={installed.prefix}", "--cflags", "--libs"]
    query.append(libdir / "pkgconfig/probed.pc")
    if linking == "static":
        flags = ["-Wl,-Bstatic", *shlex.split(output(*query, "--static")), "-Wl,-Bdynamic"]
    else:
        flags = [*shlex.split(output(*query)), f"-Wl,-rpath,{libdir}"]
    if installed.options["b_sanitize"] != "none":
        flags.append(f"-fsanitize={installed.options['b_sanitize']}")
    if installed.options["b_coverage"]:
        flags.append("--coverage")
    return flags


@pytest.mark.parametrize("linking", ["shared", "static"])
@pytest.mark.parametrize("language", SOURCES)
def test_a_program_built_with_pkg_config_reads_what_was_measured(
    installed, served, tmp_path, language, linking
):
    program = tmp_path / "ask"
    flags = library_flags(installed, linking)
    output(*compiler_for(language), *STRICT, "-o", program, SOURCES[language], *flags)
    assert (b"libprobed.so" in program.read_bytes()) == (linking == "shared")

    cycles = float(output(installed.directory("bindir") / "probectl", "get", MUL, env=served))
    assert output(program, env=served) == f"a multiply takes {cycles:g} cycles (probed)\n"


@pytest.mark.skipif(is_sanitized(), reason="only C programs load a sanitized library")
def test_cmake_finds_the_libraries(installed, tmp_path):
    need("cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(probed 0.1 REQUIRED)
        add_executable(ask {SOURCES["c"]})
        target_link_libraries(ask probed::probed probed::probed-code)
        if(TARGET probed::probed-llvm)
          add_executable(jit {ROOT}/examples/jit.c)
          target_link_libraries(jit probed::probed-llvm)
        endif()"""
    )
    output("cmake", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={installed.prefix}")
    output("cmake", "--build", tmp_path)
    assert output(tmp_path / "ask").startswith("a multiply takes")
    assert (tmp_path / "jit").exists() == (BUILD / "examples/jit-example").exists()


def test_the_debian_packages_have_the_version_of_the_project():
    packaged = re.match(r"probed \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
    assert packaged == introspect("projectinfo")["version"]
