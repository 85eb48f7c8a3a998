"""Run the Python and R code blocks of Markdown pages, one session per page and language."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SESSIONS = {
    "python": ([sys.executable], "import matplotlib\nmatplotlib.use('Agg')"),
    "r": (["Rscript"], f'pkgload::load_all("{ROOT}/rpkg", export_all = FALSE, helpers = FALSE)'),
}

failed = []
for page in map(Path, sys.argv[1:]):
    for language, (command, preamble) in SESSIONS.items():
        blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        if not blocks:
            continue
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "data").symlink_to(ROOT / "data")
            script = Path(folder) / "example"
            script.write_text("\n".join([preamble, *blocks]), "utf-8")
            result = subprocess.run([*command, script], cwd=folder, capture_output=True, text=True)
        print(
            f"{page}: {len(blocks)} {language} block(s)", "FAILED" if result.returncode else "ran"
        )
        if result.returncode:
            print(result.stderr)
            failed.append(page)
sys.exit(bool(failed))
