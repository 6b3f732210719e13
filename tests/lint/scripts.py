#!/usr/bin/env python3
"""Lints Python, shell and JavaScript with the linters of `packaging/install-packages lint`.

    tests/lint/scripts.py [FILE...]     by default, every script that tests/lint/exempt does not list
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from enum import Enum, auto
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

DEBIAN_NODE_MODULES = "/usr/share/nodejs"
UNTYPED_FOLDERS = ("tests/cli", "tests/faults", "tests/install", "tests/interop")


class Language(Enum):
    PYTHON = auto()
    SHELL = auto()
    JAVASCRIPT = auto()


BY_SUFFIX = {".py": Language.PYTHON, ".sh": Language.SHELL, ".bash": Language.SHELL,
             ".mjs": Language.JAVASCRIPT, ".cjs": Language.JAVASCRIPT, ".js": Language.JAVASCRIPT}
BY_INTERPRETER = {b"python3": Language.PYTHON, b"sh": Language.SHELL, b"bash": Language.SHELL,
                  b"node": Language.JAVASCRIPT}


def language_of(path: Path) -> Language | None:
    if path.suffix in BY_SUFFIX:
        return BY_SUFFIX[path.suffix]
    with path.open("rb") as file:
        shebang = re.match(rb"#!\S*/(?:env +)?(\w+)", file.readline(200))
    return BY_INTERPRETER.get(shebang[1]) if shebang else None


def source_files() -> Iterator[Path]:
    for folder, subfolders, names in os.walk("."):
        subfolders[:] = set(subfolders) - {".git", "build", "node_modules"}
        yield from (path for name in names if (path := Path(folder, name)).is_file())


def passes(*words: str | Path, **settings: str) -> bool:
    if not shutil.which(words[0]):
        sys.exit(f"lint: {words[0]} is missing; run: packaging/install-packages lint")
    return subprocess.run(words, env={**os.environ, **settings}, check=False).returncode == 0


def run_mypy(path: Path) -> bool:
    """One file at a time, since scripts in different folders may share a name."""
    return passes("mypy", "--strict", "--follow-imports=silent", "--no-error-summary", "--cache-dir=build/lint/mypy",
                  path, MYPYPATH=":".join(UNTYPED_FOLDERS))


def lint_python(paths: list[Path]) -> bool:
    typed = [path for path in paths if not any(map(path.is_relative_to, UNTYPED_FOLDERS))]
    return all([passes("flake8", *paths), *map(run_mypy, typed)])


def lint_shell(paths: list[Path]) -> bool:
    return passes("shellcheck", *paths)


def lint_javascript(paths: list[Path]) -> bool:
    """Only Debian's own node finds Debian's modules unaided. The default format needs a package more."""
    return passes("eslint", "--no-eslintrc", "--config", HERE / "eslintrc.json", "--no-ignore", "--format=unix",
                  "--max-warnings=0", *paths, NODE_PATH=DEBIAN_NODE_MODULES)


LINTERS: dict[Language, Callable[[list[Path]], bool]] = {
    Language.PYTHON: lint_python, Language.SHELL: lint_shell, Language.JAVASCRIPT: lint_javascript}


def main() -> int:
    os.chdir(ROOT)
    exempt = {Path(line) for line in (HERE / "exempt").read_text().splitlines()}
    scripts: dict[Language, list[Path]] = {}
    for path in sorted(set(map(Path, sys.argv[1:] or source_files())) - exempt):
        if language := language_of(path):
            scripts.setdefault(language, []).append(path)
    failed = [language for language, paths in scripts.items() if not LINTERS[language](paths)]
    if not failed:
        print(f"lint: {sum(map(len, scripts.values()))} scripts are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
