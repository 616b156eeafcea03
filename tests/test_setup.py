"""Choosing an SWI-Prolog, at run time and in set-up, and what the wheel holds."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from pyneuro.bridge import locate
from pyneuro.errors import PrologMissing

ROOT = Path(__file__).resolve().parents[1]
NEW, OLD = 90209, 90004


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def fake_swipl(home, version):
    """An installation laid out like SWI-Prolog's, whose executable only describes it."""
    (home / "include").mkdir(parents=True)
    (home / "include/SWI-Prolog.h").touch()
    variables = {"PLBASE": home, "PLVERSION": version, "PLSHARED": "yes", "PLLIBSWIPL": home / "libswipl.so"}
    lines = [f"echo '{name}=\"{value}\";'" for name, value in variables.items()]
    return script(home / "bin/arch/swipl", "\n".join(lines))


def search_path(*executables):
    return os.pathsep.join(str(executable.parent) for executable in executables)


def janus_built_against(home):
    return b"\0libswipl.so.9\0/opt/python/lib:" + os.fsencode(home) + b"/lib/arch\0"


class TestRunTime:
    @pytest.fixture
    def bare(self, tmp_path, monkeypatch):
        """No Prolog is in sight."""
        monkeypatch.delenv("SWIPL", raising=False)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))

    def test_order_of_preference(self, bare, tmp_path, monkeypatch):
        janus = janus_built_against(tmp_path / "built")
        monkeypatch.setenv("PATH", search_path(fake_swipl(tmp_path / "path", NEW)))
        assert locate._choose(janus).home == tmp_path / "path"

        (tmp_path / "venv/bin").mkdir(parents=True)
        (tmp_path / "venv/bin/swipl").symlink_to(fake_swipl(tmp_path / "setup", NEW))
        assert locate._choose(janus).home == tmp_path / "setup"

        monkeypatch.setenv("SWIPL", str(fake_swipl(tmp_path / "named", NEW)))
        assert locate._choose(janus).home == tmp_path / "named"

        fake_swipl(tmp_path / "built", NEW)
        assert locate._choose(janus).home == tmp_path / "built"

    def test_an_old_prolog_on_path_is_passed_over(self, bare, tmp_path, monkeypatch):
        old, new = fake_swipl(tmp_path / "old", OLD), fake_swipl(tmp_path / "new", NEW)
        monkeypatch.setenv("PATH", search_path(old, new))
        assert locate._choose(b"").version == (9, 2, 9)

    def test_no_prolog_says_what_to_install(self, bare):
        with pytest.raises(PrologMissing, match=r"(?s)9\.1\.12 or later.*make setup.*apt install"):
            locate._choose(b"")

    @pytest.mark.parametrize(
        ("make", "reason"),
        [
            (lambda home: fake_swipl(home, OLD), "version 9.0.4 is too old"),
            (
                lambda home: fake_swipl(home, 100001),
                "is version 10.0.1, but janus-swi was built for version 9",
            ),
            (lambda home: home / "swipl", "cannot be run"),
            (lambda home: script(home / "swipl", "echo hello"), "is not SWI-Prolog"),
            (lambda home: script(home / "swipl", "exit 1"), "does not answer"),
        ],
        ids=["old", "other-library", "absent", "other-program", "broken"],
    )
    def test_a_named_prolog_is_refused_not_replaced(self, bare, tmp_path, monkeypatch, make, reason):
        named = make(tmp_path / "named")
        monkeypatch.setenv("SWIPL", str(named))
        monkeypatch.setenv("PATH", search_path(fake_swipl(tmp_path / "path", NEW)))
        with pytest.raises(PrologMissing) as refusal:
            locate._choose(janus_built_against(tmp_path / "deleted"))
        assert f"{named}: {reason}" in str(refusal.value)

    def test_reading_an_installation_agrees_with_asking_it(self):
        executable = locate.prepare().executable
        read, asked = locate._read(executable), locate._ask(executable)
        if read is None:
            pytest.skip("this SWI-Prolog keeps its library outside its home")
        assert read.version == asked.version
        assert read.home.samefile(asked.home)
        assert read.library.samefile(asked.library)

    def test_janus_starts_beside_an_old_prolog_and_its_home(self, tmp_path):
        old = fake_swipl(tmp_path / "old", OLD)
        (tmp_path / "old/boot.prc").write_text("not this version's")
        code = (
            "import sys; from pyneuro.bridge import locate; prolog = locate.prepare();"
            "assert not {'janus_swi', 'torch'} & set(sys.modules); import janus_swi;"
            "print(janus_swi.query_once('current_prolog_flag(home, H)')['H'] == str(prolog.home))"
        )
        environment = os.environ | {
            "PATH": f"{old.parent}{os.pathsep}{os.environ['PATH']}",
            "SWI_HOME_DIR": str(tmp_path / "old"),
        }
        assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "True\n"


class TestSetUp:
    @pytest.fixture
    def find(self, tmp_path):
        """`find(*executables, **variables)` runs find-swipl.sh in a bare checkout, with those on PATH."""
        shutil.copytree(ROOT / "scripts", tmp_path / "checkout/scripts")
        tools = tmp_path / "tools"
        tools.mkdir()
        for name in ("sh", "cat", "dirname", "ln", "mkdir", "realpath", "rm", "sed"):
            (tools / name).symlink_to(shutil.which(name))

        def run(*executables, arguments=(), **variables):
            return subprocess.run(
                [tools / "sh", tmp_path / "checkout/scripts/find-swipl.sh", *arguments],
                env={"PATH": search_path(*executables, tools / "sh"), **variables},
                capture_output=True,
                text=True,
                check=False,
            )

        return run

    def test_the_first_prolog_that_is_new_enough_is_used(self, find, tmp_path):
        old, new = fake_swipl(tmp_path / "old", OLD), fake_swipl(tmp_path / "with space", NEW)
        assert find(old, new).stdout == f"{new}\n"

    def test_another_checkouts_prolog_is_not_used(self, find, tmp_path):
        other, system = fake_swipl(tmp_path / "other/.swipl", NEW), fake_swipl(tmp_path / "system", NEW)
        assert find(other, system).stdout == f"{system}\n"

    def test_a_users_environment_does_not_depend_on_the_checkout(self, find, tmp_path):
        own, system = fake_swipl(tmp_path / "checkout/.swipl", NEW), fake_swipl(tmp_path / "system", NEW)
        assert find(own, system).stdout == f"{own}\n"
        assert find(own, system, arguments=[tmp_path / "env"]).stdout == f"{system}\n"

    def test_a_named_prolog_is_refused_not_replaced(self, find, tmp_path):
        result = find(fake_swipl(tmp_path / "new", NEW), SWIPL=fake_swipl(tmp_path / "old", OLD))
        assert (result.returncode, result.stdout) == (1, "")
        assert "too old: 9.0.4" in result.stderr

    def test_without_a_conda_tool_it_says_what_to_install(self, find, tmp_path):
        result = find(fake_swipl(tmp_path / "old", OLD))
        assert (result.returncode, result.stdout) == (1, "")
        assert "install micromamba, mamba or conda" in result.stderr

    @pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
    def test_a_conda_tool_installs_into_the_checkout_once(self, find, tmp_path, name):
        package = fake_swipl(tmp_path / "package", NEW)
        install = f'until [ "$1" = --prefix ]; do shift; done; mkdir -p "$2/bin"; ln -s "{package}" "$2/bin"'
        assert find(script(tmp_path / "conda" / name, install)).stdout == f"{package}\n"
        assert (tmp_path / "checkout/.swipl/bin/swipl").exists()
        assert find().stdout == f"{package}\n"


class TestInstallScript:
    """What it refuses before it installs anything. scripts/test-install.sh runs it to the end."""

    def install(self, *arguments, **variables):
        command = ["sh", ROOT / "scripts/install.sh", *arguments]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, check=False
        )

    @pytest.mark.parametrize("name", ["work", "work/notes.txt"])
    def test_a_folder_or_file_of_the_users_is_left_alone(self, write, tmp_path, name):
        notes = write("work/notes.txt", "mine")
        result = self.install(tmp_path / name)
        assert result.returncode == 2 and "is not a virtual environment" in result.stderr
        assert list(notes.parent.iterdir()) == [notes] and notes.read_text() == "mine"

    @pytest.mark.parametrize(
        ("source", "extras", "cause"),
        [
            ("{empty}", "", "is not a checkout of pyneuro"),
            ("git+file://{empty}/absent", "", "neither a folder nor a git repository"),
            ("git+file://{empty}#v9", "", "has no v9"),
            (str(ROOT), "xlsx,notbook", "EXTRAS names notbook"),
        ],
        ids=["folder", "url", "revision", "extra"],
    )
    def test_a_mistake_is_named_and_makes_no_environment(self, tmp_path, source, extras, cause):
        subprocess.run(["git", "init", "--quiet", tmp_path / "empty"], check=True)
        result = self.install(tmp_path / "env", source.format(empty=tmp_path / "empty"), EXTRAS=extras)
        assert result.returncode == 2 and cause in result.stderr
        assert not (tmp_path / "env").exists()


MAIN_JOB = """
from pyneuro.bridge import locate
from pyneuro.cli import main

print(locate.library_folder())
for command in (
    "train --out=w --epochs=3",
    "query --weights=w --query=eastbound(t1)",
    "explain --weights=w --query=eastbound(t1) --html=why.html",
    "repl --weights=w",
):
    main([*command.split(), "trains.pl", "data.pl"], standalone_mode=False)
"""


def files_in(folder):
    made = (".pyc", ".qlf")
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix not in made}


class TestPackage:
    def test_a_checkout_uses_its_own_prolog_folder(self):
        assert locate.library_folder() == ROOT / "prolog"

    def test_an_installed_wheel_has_every_file_and_runs_the_main_job(self, tmp_path):
        """It borrows the dependencies. scripts/test-install.sh installs those too."""
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
        environment = tmp_path / "un été"
        venv.create(environment, symlinks=True)
        python = environment / "bin/python"
        install = ["--python", python, "install", "--quiet", "--no-index", "--no-deps", "--no-compile", wheel]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        (site,) = environment.glob("lib/*/site-packages")
        # The .pth files of a folder that is named in one are not read, so the checkout stays out.
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

        assert files_in(site / "pyneuro/prolog") == files_in(ROOT / "prolog")
        assert files_in(site / "pyneuro") >= files_in(ROOT / "pyneuro")
        assert (environment / "bin/pyneuro").exists()
        shutil.copytree(ROOT / "examples/trains", tmp_path / "job")
        printed = subprocess.check_output(
            [python, "-c", MAIN_JOB],
            cwd=tmp_path / "job",
            env={"LC_ALL": "C", "OMP_NUM_THREADS": "1", "SWIPL": str(locate.find().executable)},
            input="score(eastbound(t1), Score).\n",
            encoding="utf-8",
            timeout=300,
        )
        assert printed.startswith(f"{site / 'pyneuro/prolog'}\n")
        assert "eastbound(t1) = 0." in printed and "Score = 0." in printed
        assert "<details" in (tmp_path / "job/why.html").read_text(encoding="utf-8")

    def test_an_editable_install_copies_no_source(self, tmp_path):
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["editable"])
        with zipfile.ZipFile(wheel) as archive:
            assert [name for name in archive.namelist() if name.startswith("pyneuro/")] == []

    def test_the_pack_and_the_distribution_have_one_version(self):
        version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
        assert f"version('{version}')." in (ROOT / "pack.pl").read_text()
