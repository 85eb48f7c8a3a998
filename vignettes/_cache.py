"""Keeps long experiments in the folder DVCSTAT_CACHE, if it is set, while their text is edited."""

import os

from joblib import Memory

cached = Memory(os.environ.get("DVCSTAT_CACHE"), verbose=0).cache
