"""Text that reads the same whether it is printed or merely evaluated."""


class Report(str):
    """A string that a console shows without quotes or escapes."""

    def __repr__(self) -> str:
        return str(self)
