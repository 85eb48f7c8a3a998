import re
import subprocess
import sys
from pathlib import Path

import dvcstat

ROOT = Path(__file__).resolve().parents[2]


def test_the_reference_has_every_public_name():
    exports = re.findall(r"^export\((\w+)\)", (ROOT / "rpkg/NAMESPACE").read_text("utf-8"), re.M)
    names = {*dvcstat.__all__, *dvcstat.plots.__all__, *dvcstat.datasets.__all__, *exports}
    quoted = re.findall(r"`(?:dvcstat\.)?(\w+)", (ROOT / "docs/api.md").read_text("utf-8"))
    assert names - set(quoted) == set()


def test_a_vignette_without_its_data_says_what_to_get(tmp_path):
    command = [sys.executable, "-m", "vignettes.render", "nips-2003", "--data", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert "dataset/167/arcene" in result.stdout
