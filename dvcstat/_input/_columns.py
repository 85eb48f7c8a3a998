"""What a column that is not plainly numeric means: numbers, a factor, or a mistake."""

import datetime
import re
import unicodedata
import warnings
from collections.abc import Container, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dvcstat._input._limits import MAX_LEVELS
from dvcstat._input._options import listed

# With fewer distinct values than this, nothing marks a column as an identifier or a measurement.
_FEW_VALUES = 10

_PLAIN_NUMBER = re.compile(r"[-+\u2212$€£]?\s*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%€]?")
_BOUNDED_NUMBER = re.compile(r"[<>≤≥]=?\s*" + _PLAIN_NUMBER.pattern)
_NUMBER_WITH_UNIT = re.compile(r"[-+<>]?\d[\d.,]*\s*([^\d\s.,-]\D{0,11})")
# What people call identifiers, and what pandas, readr and polars call a file's row numbers.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.+[ ._-])?id|(patient|sample|subject)id|row[ ._]?(names?|number))|Unnamed: 0|\.\.\.1|"
)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([T ]\d\d?:\d\d.*)?"
)
_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)


def read_numbers(name: str, column: pd.Series) -> np.ndarray | None:
    """The column as float64, or None if it holds categories or text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} is complex.")
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    present = column.dropna().astype(object)
    for value in present:
        if isinstance(value, _TIME_TYPES):
            raise _date_error(name, value)
        if not isinstance(value, str | Real | Decimal | np.bool_ | pd.Interval):
            raise TypeError(
                f"Column {name!r} holds {value!r}, but each argument must be a string or a number."
            )
    if any(isinstance(value, str | pd.Interval) for value in present):
        return None
    return column.astype(object).where(column.notna(), np.nan).to_numpy(dtype=np.float64)


def level_name(value: Any) -> str:
    """The text of a level: trimmed, and the same for 2, 2.0 and "2"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def text_key(text: str) -> str:
    """The same for texts that differ only in outer spaces or in how Unicode stores them."""
    return unicodedata.normalize("NFKC", text).strip()


def warn_of_variants(texts: Iterable[str], subject: str, kind: str) -> None:
    """Warn of likely typing slips. "AA" and "Aa" may be genotypes, so they cannot be errors."""
    spellings: dict[str, list[str]] = {}
    for text in texts:
        spellings.setdefault(text_key(text).casefold().rstrip("."), []).append(text)
    if alike := [text for found in spellings.values() if len(found) > 1 for text in found]:
        warnings.warn(
            f"The labels {listed(alike)} in {subject} differ only by capitals or a full stop; "
            f"they are taken as different {kind}.",
            stacklevel=2,
        )


def level_codes(column: pd.Series, levels: tuple[str, ...]) -> tuple[np.ndarray, list[str]]:
    """Codes of the values in ``levels`` (NaN if missing, blank or unknown), and the unknown."""
    codes, distinct = pd.factorize(column)
    names = [level_name(value) for value in distinct]
    known = {text_key(level): code for code, level in enumerate(levels)}
    lookup = np.array([known.get(text_key(name), np.nan) for name in names] + [np.nan])
    return lookup[codes], [name for name in names if name and text_key(name) not in known]


def read_factor(name: str, column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Level codes and level names, after checking that the column can be a factor."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        names = [level_name(value) for value in column.cat.categories]
    else:
        names = sorted(level_name(value) for value in column.dropna().unique())
    levels = tuple({text_key(level): level for level in names if level}.values())
    codes, _ = level_codes(column, levels)
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(levels))
    used = {level: int(count) for level, count in zip(levels, counts, strict=True) if count}
    # A declared factor with few levels, such as doses or visit dates, means what it says.
    if used and (not declared or len(used) > _FEW_VALUES):
        _refuse_dates_and_numbers(name, used, declared)
    _refuse_identifier(name, used, declared)
    if len(used) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(used)} levels (for example {next(iter(used))!r}); the "
            f"limit is {MAX_LEVELS}. Merge the rare levels, or leave it out."
        )
    warn_of_variants((level for level in used if len(level) > 2), f"column {name!r}", "levels")
    return codes, levels


def refuse_numbered_cases(values: np.ndarray, names: np.ndarray, factors: Container[int]) -> None:
    """Refuse whole numbers that are named as identifiers: in sorted data they predict the class."""
    for position in np.flatnonzero(values[0] == np.round(values[0])).tolist():
        # R's read.csv calls the row numbers X, a name that only their rising order gives away.
        numbered = names[position] == "X" and position == 0 and (np.diff(values[:, 0]) > 0).all()
        if (numbered or _IDENTIFIER_NAME.fullmatch(names[position])) and position not in factors:
            counts = pd.Series(values[:, position]).value_counts(sort=False)
            if (counts.index % 1 == 0).all():
                _refuse_identifier(names[position], counts.rename(level_name).to_dict(), False)


def _refuse_dates_and_numbers(name: str, counts: dict[str, int], declared: bool) -> None:
    def most(values: list[str]) -> bool:
        rows = sum(counts[value] for value in values)
        return 2 * len(values) > len(counts) or 2 * rows > sum(counts.values())

    dates = [value for value in counts if _DATE.fullmatch(value)]
    if most(dates) and not declared:
        raise _date_error(name, dates[0])
    plain = [value for value in counts if _PLAIN_NUMBER.fullmatch(value) and value not in dates]
    with_unit = {value: m[1] for value in counts if (m := _NUMBER_WITH_UNIT.fullmatch(value))}
    # A few doses such as "5 mg" are categories, and so are wells such as "1A" and "2B".
    if len(with_unit) > _FEW_VALUES and len(set(with_unit.values())) == 1:
        plain += list(with_unit)
    numbers = plain + [value for value in counts if _BOUNDED_NUMBER.fullmatch(value)]
    # Bands such as "<30", "30-60" and ">60" are categories.
    if not (most(numbers) and plain) and len(numbers) < len(counts):
        return
    values = pd.Series(list(counts))
    unreadable = values[pd.to_numeric(values, errors="coerce").isna()]
    sample = (unreadable if len(unreadable) else values).iloc[0]
    if not declared:
        raise ValueError(
            f"Column {name!r} is text but looks like numbers (for example {sample!r}). Convert it "
            "to numbers, minding decimal commas, units, detection limits and codes for missing "
            "values, or declare it a category (a factor in R)."
        )
    if len(unreadable) and 4 * len(counts) > sum(counts.values()):
        raise ValueError(
            f"Column {name!r} is a factor whose {len(counts)} levels look like measurements "
            f"(for example {sample!r}). Convert it to numbers."
        )


def _refuse_identifier(name: str, counts: dict[str, int], declared: bool) -> None:
    n_rows = sum(counts.values())
    if len(counts) >= _FEW_VALUES and len(counts) > (0.9 if declared else 0.5) * n_rows:
        raise ValueError(
            f"Column {name!r} looks like an identifier: {len(counts)} different values in "
            f"{n_rows} rows (for example {next(iter(counts))!r}). Leave it out, or pass it as "
            "groups if it names subjects."
        )


def _date_error(name: str, value: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates or times (for example {str(value)!r}). Convert it to a "
        "number, such as days since the start, or leave it out."
    )
