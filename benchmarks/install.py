"""The disk space that each way of installing takes, beside the first release's. It needs uv."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from harness import FIRST_RELEASE, HERE, markdown, write_results

ROOT = HERE.parent
UV = os.environ.get("UV", ROOT / ".tools/bin/uv")
RULES_ONLY = ("numpy==", "scipy==", "numba==", "llvmlite==")


def locked(commit: str, scratch: Path, *options: str) -> list[str]:
    """The requirements in a commit's lock file, without the tools for development."""
    for name in ("pyproject.toml", "uv.lock"):
        content = subprocess.check_output(["git", "show", f"{commit}:{name}"], cwd=ROOT)
        (scratch / name).write_bytes(content)
    export = [UV, "export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", *options]
    return subprocess.check_output(export, cwd=scratch, text=True).splitlines()


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def install(requirements: list[str], environment: Path) -> Path:
    """Leave exactly these requirements in the environment, and return its folder of libraries."""
    sync = [UV, "pip", "sync", "--quiet", "--compile-bytecode", "--python", environment, "-"]
    subprocess.run(sync, input="\n".join(requirements), text=True, check=True)
    return next(environment.glob("lib/*/site-packages"))


def largest(libraries: Path) -> str:
    sizes = {
        package.name: sum(Path(file.locate()).stat().st_size for file in package.files or [])
        for package in distributions(path=[str(libraries)])
    }
    names = sorted(sizes, key=sizes.__getitem__, reverse=True)[:8]
    return markdown([{"Library": name, "MB": round(sizes[name] / 1e6)} for name in names])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch, rows, table = Path(folder), [], ""
        usual = locked("HEAD", scratch)
        installs = {
            "The rules alone": [line for line in usual if line.startswith(RULES_ONLY)],
            "Full": usual,
            "Full, in the first release": locked(FIRST_RELEASE, scratch),
            "Full, with `embeddings`": locked("HEAD", scratch, "--extra=embeddings"),
        }
        subprocess.run([UV, "venv", "-q", "--python", sys.executable, scratch / "env"], check=True)
        for name, requirements in installs.items():
            libraries = install(requirements, scratch / "env")
            rows.append({"Install": name, "MB": f"{megabytes(libraries):,.0f}"})
            if name == "Full":
                table = largest(libraries)
    write_results(
        "install",
        "# The size of an install\n\nThese are the sizes of the locked dependencies' files, with "
        "the bytecode that pip compiles. tarstop's own files and Python itself are not counted."
        f"\n\n{markdown(rows)}\n\nThe largest libraries of the full install, without bytecode:"
        f"\n\n{table}",
    )


if __name__ == "__main__":
    main()
