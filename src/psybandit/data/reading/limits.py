"""How much can be read. Past these limits a study is refused before the work is done."""

from ...errors import InputError

MAX_ROWS = 20_000_000
MAX_BYTES = 2_000_000_000
MAX_PACKED_BYTES = 200_000_000  # workbooks and other formats that take far more room in memory than on disk
MAX_PEOPLE = 200_000


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Analyse it in parts.")


def check_bytes(size: int, name: str, *, packed: bool = False) -> None:
    limit = MAX_PACKED_BYTES if packed else MAX_BYTES
    if size > limit:
        raise InputError(f"{name} is larger than {limit / 1e6:,.0f} MB, which is the limit. Drop unused columns.")
