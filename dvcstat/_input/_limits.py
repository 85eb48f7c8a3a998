"""Limits on size that hold for every estimator. docs/input.md lists them with the others."""

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000_000
MAX_CLASSES = 200
MAX_LEVELS = 1000
MAX_DENSE_VALUES = 10**9


def refuse_large(shape: tuple[int, int]) -> None:
    """Refuse a training table by its shape, before any value is read."""
    for size, limit, unit in zip(shape, (MAX_ROWS, MAX_COLUMNS), ("rows", "columns"), strict=True):
        if size > limit:
            raise ValueError(f"X has {size:,} {unit}; the limit is {limit:,}. Use a subset.")


def refuse_large_copy(n_rows: int, n_columns: int) -> None:
    """Refuse to make a dense float64 matrix that would exhaust memory."""
    if n_rows * n_columns > MAX_DENSE_VALUES:
        raise ValueError(
            f"This needs a dense matrix of {n_rows:,} x {n_columns:,} values "
            f"({8e-9 * n_rows * n_columns:.0f} GB); the limit is {MAX_DENSE_VALUES:,} values. "
            "Use fewer rows, or screen the columns first."
        )
