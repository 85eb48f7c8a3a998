"""The options of a fit, checked, with each "auto" resolved for the method and the data."""

import math
from dataclasses import dataclass, replace
from typing import Any

from dvcstat._codec import saveable
from dvcstat._input import check_choice, check_count, check_number


@saveable
@dataclass(frozen=True)
class Training:
    """How networks are trained.

    ``n_steps`` overrides ``epochs`` unless it is 0. A block wider than ``rank`` enters its
    cell through that many directions, unless it is 0. ``adapts`` lets ``for_chain`` act.
    """

    state_size: int
    gate_layers: int
    cumulative: bool
    every_length: bool
    epochs: int
    n_steps: int
    batch_size: int
    learning_rate: float
    l2: float
    dropout: float
    noise: float
    rank: int
    adapts: bool

    def for_chain(self, n_rows: int, width: int, share: float) -> "Training":
        """The training of a chain of ``width`` inputs, on a share of the ``n_rows`` rows."""
        if not self.adapts:
            return self
        # Many cases for few inputs can reveal a curved boundary, which takes longer to learn.
        factor = 2 if n_rows >= max(1000, 20 * width) else 1
        # Smaller lanes take smaller batches, and so as many passes over their rows.
        size = math.ceil(factor * share * self.batch_size)
        return replace(
            self,
            state_size=factor * self.state_size,
            n_steps=factor * self.n_steps,
            batch_size=size,
        )


@saveable
@dataclass(frozen=True)
class Settings:
    """Everything that steers a fit.

    A ``state_size`` of 0 awaits the paper's blocks. Without ``validate`` the default
    method fits only what its final model needs, and estimates no error.
    """

    paper: bool
    n_blocks: int | None
    block_size: int | None
    block_threshold: float | None
    similarity: str
    fixed_order: bool
    max_length: int | None
    scoring: str
    training: Training
    seed: int
    device: str
    n_jobs: int | None
    validate: bool = True

    @property
    def partitions(self) -> bool:
        """Whether the user asked for blocks of a size, count or threshold."""
        return (self.n_blocks, self.block_size, self.block_threshold) != (None, None, None)


SCORINGS = {
    "neg_log_loss": "log_loss",
    "log_loss": "log_loss",
    "accuracy": "error",
    "error": "error",
    "balanced_accuracy": "balanced_error",
    "balanced_error": "balanced_error",
    "roc_auc": "auc",
    "auc": "auc",
    "neg_brier_score": "brier",
    "brier": "brier",
}


def resolve(options: dict[str, Any], n_rows: int, n_classes: int, seed: int) -> Settings:
    """Check a classifier's parameters and fill in its method's preset."""

    def optional(name: str, check: Any, *bounds: float) -> Any:
        return None if options[name] is None else check(name, options[name], *bounds)

    paper = check_choice("method", options["method"], ("auto", "paper")) == "paper"
    given = [
        name
        for name in ("blocks", "n_blocks", "block_size", "block_threshold")
        if options[name] is not None
    ]
    if len(given) > 1 and given != ["block_size", "block_threshold"]:
        raise ValueError(f"{given[0]} and {given[1]} each set the blocks; give only one of them.")
    fixed_order = check_choice("order", options["order"], ("search", "given")) == "given"
    if fixed_order and options["blocks"] is None:
        raise ValueError("order='given' keeps the order of blocks, so it needs blocks.")
    scoring = check_choice("scoring", options["scoring"], ("auto", *SCORINGS))
    return Settings(
        paper=paper,
        n_blocks=10 if paper and not given else optional("n_blocks", check_count),
        block_size=optional("block_size", check_count),
        block_threshold=optional("block_threshold", check_number, 0, 1),
        similarity=check_choice(
            "similarity", options["similarity"], ("correlation", "mutual_information")
        ),
        fixed_order=fixed_order,
        max_length=optional("max_length", check_count),
        scoring=SCORINGS.get(scoring, "error" if paper else "log_loss"),
        training=_training(
            options, _PAPER if paper else _default_training(n_rows, n_classes, not given)
        ),
        seed=seed,
        device=options["device"],
        n_jobs=options["n_jobs"],
    )


def with_state_size(settings: Settings, blocks: list[Any]) -> Settings:
    """Unless the user set it, the state has the size of the smallest block, up to 20."""
    size = settings.training.state_size or min([20, *map(len, blocks)])
    return replace(settings, training=replace(settings.training, state_size=size))


_PAPER = Training(
    state_size=0,
    gate_layers=1,
    cumulative=False,
    every_length=False,
    epochs=30,
    n_steps=0,
    batch_size=32,
    learning_rate=0.01,
    l2=1e-4,
    dropout=0.1,
    noise=0.0,
    rank=0,
    adapts=False,
)


def _default_training(n_rows: int, n_classes: int, grown: bool) -> Training:
    # More rows support a larger state and more and longer steps, and need less restraint.
    root = n_rows**0.5
    return Training(
        state_size=8 if n_rows < 10_000 and n_classes < 9 else 16,
        gate_layers=1,
        cumulative=False,
        every_length=True,
        epochs=0,
        n_steps=int(min(max(30, 3.5 * root), 500)),
        batch_size=128,
        learning_rate=min(max(0.035, 0.0037 * root), 0.12),
        l2=0.6 / n_rows,
        dropout=0.0,
        noise=2 / root,
        rank=max(20, n_classes + 8, n_rows // 50) if grown else 0,
        adapts=True,
    )


def _training(options: dict[str, Any], preset: Training) -> Training:
    checks: dict[str, Any] = {
        "state_size": lambda name, value: check_count(name, value, 1, 512),
        "gate_layers": lambda name, value: check_count(name, value, 1, 8),
        "epochs": check_count,
        "batch_size": check_count,
        "learning_rate": lambda name, value: check_number(name, value, strict=True),
        "l2": check_number,
        "dropout": lambda name, value: check_number(name, value, 0, 0.95),
    }
    changes = {
        name: check(name, options[name])
        for name, check in checks.items()
        if not (isinstance(options[name], str) and options[name] == "auto")
    }
    if changes.keys() & {"state_size", "epochs", "batch_size"}:
        changes["adapts"] = False
    if "epochs" in changes:
        changes["n_steps"] = 0
    if check_choice("readout", options["readout"], ("auto", "last", "all")) != "auto":
        changes["cumulative"] = options["readout"] == "all"
    return replace(preset, **changes)
