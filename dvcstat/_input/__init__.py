"""The one door through which every estimator reads its data and options."""

from dvcstat._input._labels import (
    Labels,
    class_weights,
    read_groups,
    read_labels,
    read_vector,
    read_weights,
    refuse_misaligned,
)
from dvcstat._input._limits import MAX_CLASSES
from dvcstat._input._matching import find_columns, read_matching
from dvcstat._input._options import check_choice, check_count, check_number, draw_seed, listed
from dvcstat._input._predictors import read_table
from dvcstat._input._table import Schema, Table

__all__ = [
    "MAX_CLASSES",
    "Labels",
    "Schema",
    "Table",
    "check_choice",
    "check_count",
    "check_number",
    "class_weights",
    "draw_seed",
    "find_columns",
    "listed",
    "read_groups",
    "read_labels",
    "read_matching",
    "read_table",
    "read_vector",
    "read_weights",
    "refuse_misaligned",
]
