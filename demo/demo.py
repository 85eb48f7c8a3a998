"""The main job in Python: a chain of variable blocks and its subgroups, on real data."""

from pathlib import Path

from matplotlib.figure import Figure

from dvcstat import DVCClassifier, avs_tree, datasets, plots

X, y = datasets.load_wisconsin()
dvc = DVCClassifier(random_state=0).fit(X, y)
print(dvc.summary(), end="\n\n")
avs = avs_tree(dvc, X, y)
print(avs.summary(), end="\n\n")

folder = Path("demo-output")
folder.mkdir(exist_ok=True)
for name, draw, model in (("chain", plots.plot_chain, dvc), ("tree", plots.plot_avs_tree, avs)):
    figure = Figure(figsize=(7, 5), layout="constrained")
    draw(model, ax=figure.subplots())
    figure.savefig(folder / f"{name}.png", dpi=150)
print(f"Figures: {folder}/chain.png, {folder}/tree.png\n")
