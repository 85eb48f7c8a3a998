"""Run the vignettes and render them to Markdown, beside their sources."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from dvcstat import __version__, datasets
from vignettes._nips import SETS

HERE = Path(__file__).resolve().parent
SOURCES = {
    "getting-started-python": HERE / "getting-started-python.Rmd",
    "getting-started-r": HERE.parent / "rpkg" / "vignettes" / "dvcstat.Rmd",
    "dvc-paper": HERE / "dvc-paper.Rmd",
    "nips-2003": HERE / "nips-2003.Rmd",
    "cheaper-panel": HERE / "cheaper-panel.Rmd",
    "selection-bias": HERE / "selection-bias.Rmd",
}
# Each raises FileNotFoundError, saying what to get, if the folder lacks the vignette's data.
OUTSIDE_DATA = {
    "dvc-paper": datasets.load_pollen,
    "nips-2003": lambda folder: [datasets.load_challenge(name, folder) for name in SETS],
}
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "numba")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vignettes.render", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SOURCES))
    parser.add_argument(
        "--data",
        metavar="FOLDER",
        default=os.environ.get("DVCSTAT_DATA"),
        help="the outside data sets of docs/data.md; by default, the variable DVCSTAT_DATA",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="keep no output, and by default run only those that need no outside data",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(SOURCES):
        parser.error(f"no vignette {', '.join(sorted(unknown))}; choose from {', '.join(SOURCES)}")
    folder = Path(options.data).expanduser().resolve() if options.data else None
    default = [name for name in SOURCES if not (options.check and name in OUTSIDE_DATA)]
    failed = False
    for name in options.names or default:
        if advice := missing_data(name, folder):
            print(f"{name}: not run. {advice}", flush=True)
            failed |= bool(options.names)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            ran = render(name, Path(scratch), folder)
            if ran and not options.check:
                publish(name, Path(scratch))
        print(f"{name}: {'ran' if ran else 'FAILED'}", flush=True)
        failed |= not ran
    sys.exit(failed)


def missing_data(name: str, folder: Path | None) -> str | None:
    """What the user must get before this vignette can run."""
    if name not in OUTSIDE_DATA:
        return None
    if folder is None:
        return "Get its data as docs/data.md describes, and give --data FOLDER or DVCSTAT_DATA."
    try:
        OUTSIDE_DATA[name](folder)
    except FileNotFoundError as error:
        return str(error)
    return None


def render(name: str, scratch: Path, folder: Path | None) -> bool:
    """Knit a copy of the source in a session of its own, so that what it writes stays there."""
    shutil.copy(SOURCES[name], scratch / f"{name}.Rmd")
    environment = os.environ | {
        "DVCSTAT_DATA": str(folder or ""),
        # BLAS rounds differently with more threads, and a Markov chain amplifies that.
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": str(HERE.parent),
        "RETICULATE_PYTHON": sys.executable,
    }
    libraries = ", ".join(f"{library} {version(library)}" for library in LIBRARIES)
    versions = f"dvcstat {__version__}, Python {platform.python_version()}, {libraries}"
    source = os.path.relpath(SOURCES[name], HERE)
    command = ["Rscript", HERE / "knit.R", name, HERE.parent / "rpkg", source, versions]
    return subprocess.run(command, cwd=scratch, env=environment).returncode == 0


def publish(name: str, scratch: Path) -> None:
    figures = Path("figures", name)
    shutil.rmtree(HERE / figures, ignore_errors=True)
    shutil.copytree(scratch / figures, HERE / figures)
    shutil.copy(scratch / f"{name}.md", HERE)


if __name__ == "__main__":
    main()
