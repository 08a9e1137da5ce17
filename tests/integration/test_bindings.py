"""The Python package and the Rust crate, installed as their users would install them."""

import json
import os
import platform
import re
import shutil
import sys
import tarfile

import pytest
from cores import AARCH64, X86, core, needs_generator, pin
from harness import BUILD, FIGURES, ROOT, need, output, run
from installation import is_sanitized
from tables import serve

pytestmark = pytest.mark.skipif(is_sanitized(), reason="only C programs load a sanitized library")
runs_the_readme = pytest.mark.skipif(platform.machine() != "x86_64", reason="predicts x86-64")

LIBRARIES = str(BUILD / "client")
SEARCH_PATH = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"


def machine(daemon, content):
    """The environment of a client of a made-up chip."""
    serve(daemon, content, figures={**FIGURES, "cpu.simd.f32.peak": 100})
    return {**daemon.env, "PROBED_LIBRARY_DIR": LIBRARIES, SEARCH_PATH: LIBRARIES}


def pinned_machine(daemon):
    """With an AArch64 table, whose code any host can predict."""
    env, saved = machine(daemon, None), daemon.directory / "saved"
    assert daemon.ctl("save", saved).returncode == 0
    saved.with_suffix(".instructions").unlink()
    pin(saved.with_suffix(".instructions"), core("aarch64", AARCH64))
    return {**env, "PROBED_PROFILE": str(saved)}


def readme_example(language):
    text = (ROOT / "client" / language / "README.md").read_text()
    return re.search(rf"```{language}.*?\n(.*?)```", text, re.S)[1]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tree as it is now, committed or not."""
    need("git")
    root = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns(".git", "target", "build", "build-*", "*.egg-info", "fixtures")
    shutil.copytree(ROOT, root, ignore=ignored, dirs_exist_ok=True)
    git = "git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]:
        output(*git, *words)
    return root


def pip(*words):
    for module in "pip", "setuptools", "wheel":
        if run(sys.executable, "-c", f"import {module}").returncode != 0:
            pytest.skip(f"needs Python's {module}")
    output(sys.executable, "-m", "pip", *words, "--no-index", "--no-build-isolation")


@pytest.fixture(scope="module")
def python_package(repository, tmp_path_factory):
    directory = tmp_path_factory.mktemp("python")
    pip("wheel", f"git+file://{repository}#subdirectory=client/python", "--wheel-dir", directory)
    pip("install", *directory.glob("*.whl"), "--target", directory / "site")
    return directory / "site"


def test_the_python_package(daemon, python_package, tmp_path):
    env = {**pinned_machine(daemon), "PYTHONPATH": str(python_package)}
    tests = ROOT / "client/python/tests"
    output(sys.executable, "-B", "-m", "pytest", tests, env=env, cwd=tmp_path)
    assert (python_package / "probed/py.typed").exists()


def test_python_searches_the_usual_prefixes_on_macos(python_package, tmp_path):
    built = "libprobed.1.dylib" if sys.platform == "darwin" else "libprobed.so.1"
    (tmp_path / "libprobed.1.dylib").symlink_to(BUILD / "client" / built)
    code = f"""if True:
        import sys
        from probed import _c
        _c.BUNDLE = "{tmp_path}/none"
        sys.platform, _c.MACOS_LIBRARY_DIRS = "darwin", ("{tmp_path}/none", "{tmp_path}")
        print(_c.libprobed().probed_version().decode())"""
    version = output(sys.executable, "-c", code, env={"PYTHONPATH": str(python_package)})
    assert re.match(r"\d+\.\d+", version)


@needs_generator
def test_the_wheel_measures_and_predicts_with_no_other_probed(python_package, tmp_path):
    code = """if True:
        import platform, probed
        print(probed.Profile.open_or_measure()["cpu.add.i64.latency"].value)
        add = "4801c0" if platform.machine() == "x86_64" else "0000008b"
        print(probed.Table.open().predict(bytes.fromhex(add)).cycles)"""
    env = {"PYTHONPATH": str(python_package), "HOME": str(tmp_path), "PATH": str(tmp_path)}
    text = output(sys.executable, "-c", code, env={**env, "PROBED_RUN_DIR": "/nonexistent"})
    assert [float(line) > 0 for line in text.split()] == [True, True]


def test_python_names_a_missing_library(python_package, tmp_path):
    env = {"PYTHONPATH": str(python_package), "PROBED_LIBRARY_DIR": str(tmp_path)}
    result = run(sys.executable, "-c", "import probed; probed.Profile.open()", env=env)
    assert re.search(r"Error: .*libprobed.*set PROBED_LIBRARY_DIR", result.stderr)


@runs_the_readme
@needs_generator
def test_pythons_readme(daemon, python_package):
    env = {**machine(daemon, core("x86_64", X86)), "PYTHONPATH": str(python_package)}
    text = output(sys.executable, "-c", readme_example("python"), env=env)
    assert daemon.call("status")["fingerprint"] in text and text.count("3.0 cycles\n") == 3


def test_the_numba_example_remembers_its_choice(daemon, python_package, tmp_path):
    if run(sys.executable, "-c", "import numba").returncode != 0:
        pytest.skip("needs Numba")
    env = {**pinned_machine(daemon), "PYTHONPATH": str(python_package)}
    command = sys.executable, ROOT / "examples/numba_variants.py", tmp_path / "cache", 101
    timed, answer = output(*command, env=env).splitlines()
    [(key, name)] = json.loads((tmp_path / "cache").read_text()).items()
    assert timed.startswith("timed: ") and answer == f"{name}: the sum of squares is 404"
    assert key.startswith(daemon.call("status")["fingerprint"])

    (tmp_path / "cache").write_text(json.dumps({key: "vector, two halves"}))
    assert output(*command, env=env) == "vector, two halves: the sum of squares is 404\n"


@pytest.fixture
def cargo(tmp_path):
    need("cargo")

    def run_cargo(directory, *words, env=os.environ):
        private = {"CARGO_HOME": str(tmp_path / "home"), "CARGO_TARGET_DIR": str(tmp_path / "out")}
        return output("cargo", *words, cwd=directory, env={**env, **private})

    return run_cargo


def test_the_rust_crate_from_its_package(daemon, repository, cargo, tmp_path):
    cargo(repository / "client/rust", "package", "--no-verify", "--allow-dirty", "--offline")
    [crate] = (tmp_path / "out/package").glob("*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(tmp_path)
    env = pinned_machine(daemon)
    assert re.search(r"ok. [1-9]\d* passed", cargo(tmp_path / crate.stem, "test", env=env))


@runs_the_readme
@needs_generator
def test_rusts_readme_from_a_git_url(daemon, repository, cargo, tmp_path):
    (tmp_path / "user/src").mkdir(parents=True)
    (tmp_path / "user/src/main.rs").write_text(readme_example("rust"))
    (tmp_path / "user/Cargo.toml").write_text(
        '[package]\nname = "user"\nversion = "1.0.0"\nedition = "2021"\n'
        f'[dependencies]\nprobed = {{ git = "file://{repository}" }}\n'
    )
    text = cargo(tmp_path / "user", "run", env=machine(daemon, core("x86_64", X86)))
    assert daemon.call("status")["fingerprint"] in text and "Some(3.0) cycles\n3 cycles" in text


def test_a_rust_program_starts_without_the_libraries(repository, cargo, tmp_path):
    (tmp_path / "user/src").mkdir(parents=True)
    (tmp_path / "user/src/main.rs").write_text(
        "fn main() { let kind = probed::Table::open().err().unwrap().kind;"
        'let cycles = probed::Profile::open().ok().and_then(|it| it.value("x")).unwrap_or(7.0);'
        'println!("{kind:?} {cycles}"); }'
    )
    (tmp_path / "user/Cargo.toml").write_text(
        '[package]\nname = "user"\nversion = "1.0.0"\nedition = "2021"\n'
        f'[dependencies]\nprobed = {{ path = "{repository}/client/rust" }}\n'
    )
    env = {**os.environ, "PROBED_LIBRARY_DIR": str(tmp_path)}
    assert cargo(tmp_path / "user", "run", env=env) == "Unavailable 7\n"


@pytest.mark.parametrize("manifest", ["python/pyproject.toml", "rust/Cargo.toml"])
def test_the_packages_have_the_projects_version(manifest):
    version = output(BUILD / "daemon/probed", "--version").split()[1]
    assert f'\nversion = "{version}"\n' in (ROOT / "client" / manifest).read_text()
