"""Long lists of names, in messages and reports."""

from collections.abc import Iterable


def first_few(texts: Iterable[str], most: int) -> str:
    """Up to `most` of the `texts`, and then how many more there are."""
    texts = list(texts)
    listed = ", ".join(texts[:most])
    return listed if len(texts) <= most else f"{listed} and {len(texts) - most:,} more"
