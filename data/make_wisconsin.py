"""Write data/wisconsin.csv from scikit-learn's copy: ``python -m data.make_wisconsin``."""

from pathlib import Path

from dvcstat.datasets import load_wisconsin

X, y = load_wisconsin()
X.assign(diagnosis=y).to_csv(Path(__file__).with_name("wisconsin.csv"), index=False)
