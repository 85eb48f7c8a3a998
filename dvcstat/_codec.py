"""The saved form of every model: a zip of one JSON manifest and NumPy arrays, with no pickle.

docs/saved-models.md describes the format. The names of saveable classes and of
their attributes are part of it.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping, Set
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import model_selection
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

import dvcstat

FORMAT_VERSION = 1
# Entry v takes an object's class name and attributes from format v to format v + 1.
MIGRATIONS: dict[int, Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]] = {}
_MANIFEST = "dvcstat.json"
_CLASSES: dict[str, type] = {"FrozenEstimator": FrozenEstimator}
_SPLITTERS = {
    name: kind
    for name, kind in vars(model_selection).items()
    if isinstance(kind, type) and hasattr(kind, "split")
}

Saveable = TypeVar("Saveable", bound=type)


def saveable(cls: Saveable) -> Saveable:
    """Let the codec store instances of a class, attribute by attribute, under its bare name."""
    if _CLASSES.get(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two saveable classes are named {cls.__name__}.")
    _CLASSES[cls.__name__] = cls
    return cls


def dumps(model: Any) -> bytes:
    """Encode a model. The same model always gives the same bytes."""
    arrays: list[np.ndarray] = []
    manifest = {
        "format": FORMAT_VERSION,
        "written_by": dvcstat.__version__,
        "model": _encode(model, arrays, type(model).__name__),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        text = json.dumps(manifest, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED, 1)
        for number, array in enumerate(arrays):
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            # Large arrays of floats are slow to deflate, and barely shrink.
            futile = array.dtype.kind == "f" and array.nbytes > 2**16
            method = zipfile.ZIP_STORED if futile else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), content.getvalue(), method, 1)
    return buffer.getvalue()


def loads(content: bytes, source: str = "The model") -> Any:
    """Decode what ``dumps`` wrote; ``source`` names it in messages."""
    if content[30 : 30 + len(_MANIFEST)] != _MANIFEST.encode():
        raise ValueError(f"{source} is not a dvcstat model, or is truncated at its very start.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] <= FORMAT_VERSION:
                return _decode(manifest["model"], archive, manifest["format"])
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{source} is truncated or damaged ({error}).") from error
    raise ValueError(
        f"{source} has format version {manifest['format']}, from the newer dvcstat "
        f"{manifest.get('written_by')}; this one reads up to {FORMAT_VERSION}. Upgrade dvcstat."
    )


def _encode(value: Any, arrays: list[np.ndarray], path: str) -> Any:
    def inner(item: Any) -> Any:
        return _encode(item, arrays, path)

    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if value is pd.NA:
        return {"na": None}
    if isinstance(value, np.generic):
        return {"scalar": inner(np.asarray(value))}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": [inner(value.ravel().tolist()), list(value.shape)]}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list):
        return value if _all_text(value) else [inner(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": inner(list(value))}
    if isinstance(value, Set):
        return {"set": inner(sorted(value, key=str))}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, Mapping):
        return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
    if isinstance(value, pd.RangeIndex):
        return {"index": inner([range(value.start, value.stop, value.step), "int64", value.name])}
    if isinstance(value, pd.Index):
        return {"index": inner([*_pandas_values(value), value.name])}
    if isinstance(value, pd.Series):
        return {"series": inner([*_pandas_values(value), value.index, value.name])}
    if isinstance(value, pd.DataFrame):
        columns = [_pandas_values(column) for _, column in value.items()]
        return {"frame": inner([columns, value.index, value.columns, value.attrs])}
    if isinstance(value, pd.CategoricalDtype):
        return {"categories": inner([value.categories, value.ordered])}
    if sparse.issparse(value):
        matrix = sparse.csc_array(value)
        return {"sparse": inner([matrix.data, matrix.indices, matrix.indptr, matrix.shape])}
    if isinstance(value, np.random.RandomState):
        return {"random_state": inner(value.get_state())}
    if kind is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
        return {"generator": value.bit_generator.state}
    if kind is Pipeline:
        return {"pipeline": inner(list(value.steps))}
    if isinstance(value, type) and _SPLITTERS.get(value.__name__) is value:
        return {"splitter_class": value.__name__}
    if kind in (_CLASSES.get(kind.__name__), _SPLITTERS.get(kind.__name__)):
        state = {
            name: _encode(item, arrays, f"{path}.{name}")
            for name, item in vars(value).items()
            if name != "_metadata_request"
        }
        return {"object": [kind.__name__, state]}
    raise TypeError(
        f"Cannot save {path}: a {kind.__name__} cannot be stored without pickle. Only dvcstat's "
        "models and pipelines of them are saved, with options that are plain values or "
        "scikit-learn's splitters; set_params can replace another option after the fit."
    )


def _all_text(items: list[Any]) -> bool:
    # Lists of 100,000 column names are common, and need no walk.
    return set(map(type, items)) <= {str}


def _pandas_values(values: Any) -> tuple[np.ndarray, Any]:
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return values.to_numpy(), str(dtype)
    name = dtype if isinstance(dtype, pd.CategoricalDtype) else str(dtype)
    return values.to_numpy(dtype=object), name


def _decode(node: Any, archive: zipfile.ZipFile, version: int) -> Any:
    if isinstance(node, list):
        return node if _all_text(node) else [_decode(item, archive, version) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag == "array":
        return np.load(io.BytesIO(archive.read(f"{content}.npy")), allow_pickle=False)
    if tag == "generator":
        generator = np.random.default_rng(0)
        generator.bit_generator.state = content
        return generator
    if tag == "object":
        name, stored = content
        if name in dvcstat.__all__:
            # Importing a public class registers it, and the records that it holds.
            getattr(dvcstat, name)
        state = {key: _decode(item, archive, version) for key, item in stored.items()}
        for old in range(version, FORMAT_VERSION):
            name, state = MIGRATIONS[old](name, state)
        kind = _SPLITTERS.get(name) or _CLASSES[name]
        instance: Any = object.__new__(kind)
        vars(instance).update(state)
        return instance
    return _build(tag, _decode(content, archive, version))


def _build(tag: str, content: Any) -> Any:
    match tag, content:
        case "float", text:
            return float(text)
        case "na", None:
            return pd.NA
        case "scalar", array:
            return array[()]
        case "objects", [items, shape]:
            return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)
        case "tuple", items:
            return tuple(items)
        case "set", items:
            return frozenset(items)
        case "range", bounds:
            return range(*bounds)
        case "dict", pairs:
            return dict(pairs)
        case "index", [values, dtype, name]:
            return pd.Index(values, dtype=dtype, name=name)
        case "series", [values, dtype, index, name]:
            return pd.Series(values, index, dtype, name)
        case "frame", [columns, index, names, attrs]:
            series = [pd.Series(values, dtype=dtype) for values, dtype in columns]
            frame = pd.DataFrame(dict(enumerate(series)), index=range(len(index)))
            frame.index, frame.columns, frame.attrs = index, names, attrs
            return frame
        case "categories", [categories, ordered]:
            return pd.CategoricalDtype(categories, ordered)
        case "sparse", [data, indices, pointers, shape]:
            return sparse.csc_array((data, indices, pointers), shape)
        case "random_state", state:
            generator = np.random.RandomState()
            generator.set_state(state)
            return generator
        case "pipeline", steps:
            return Pipeline(steps)
        case "splitter_class", name:
            return _SPLITTERS[name]
    raise ValueError(f"unknown entry {tag!r}")
