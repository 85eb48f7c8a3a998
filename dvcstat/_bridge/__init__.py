"""The Python half of the R package: one entry point, and the forms in which values cross."""

from dvcstat._bridge._calls import call, enter_fork, revive, stop_workers

__all__ = ["call", "enter_fork", "revive", "stop_workers"]
