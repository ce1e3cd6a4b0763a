"""Which files of a folder hold trials, and what their names say."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...errors import InputError
from . import names
from .cells import natural
from .formats import READERS, TEXT, WORKBOOKS
from .options import Options, ask

Fields = dict[str, dict[str, str]]  # for each file's relative path, what its name gives: {"subject": "m1"}

PLAIN = (*TEXT, *WORKBOOKS, ".parquet")  # other formats beside these are settings, copies or results
ABOUT = re.compile(r"(readme|licen[cs]e|changes)\b", re.IGNORECASE)
RESULTS_MARK = ".psybandit.json"
BIDS_FILE = re.compile(r"sub-[^_/]+(_[a-z]+-[^_/]+)*_(events|beh)\.tsv")
BIDS_EXTRAS = ("derivatives/", "sourcedata/", "code/")
BIDS_ROLES = {"sub": "subject", "ses": "session", "run": "block"}
DATE = r"\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}|\d{8}|\d\d(?:0[1-9]|1[0-2])[0-3]\d"
VISIT = r"(?:day|ses|sess|session|visit|run|block|week)"
NAME_PART = re.compile(rf"(?:{DATE})(?!\d)|[^\W_]+?(?:(?<=\d)(?={VISIT}\d)|(?![^\W_]))", re.IGNORECASE)
VISIT_PART = re.compile(rf"{DATE}|{VISIT}\d+|pre|post|test|retest", re.IGNORECASE)


def list_files(folder: Path, options: Options) -> tuple[list[str], list[str]]:
    """The relative paths of the files to read, in natural order, and of the other tables there."""
    tables = sorted(_tables_below(folder), key=natural)
    files = [file for file in tables if not _is_ignored(folder, file, options.ignore)]
    if options.file_names:
        files = list(named_fields(files, options.file_names))
    events = [file for file in files if is_bids(file)]
    files = [file for file in events if file.endswith("_events.tsv")] or events or files
    files = [file for file in files if file.lower().endswith(PLAIN)] or files
    if not files:
        raise InputError(f"The folder {folder} has no file that ends in any of {', '.join(READERS)}.")
    if not options.file_names:
        _ask_about_mixtures(files, options)
    return files, sorted(set(tables) - set(files), key=natural)


def is_bids(file: str) -> bool:
    return bool(BIDS_FILE.fullmatch(PurePosixPath(file).name)) and not file.startswith(BIDS_EXTRAS)


def named_fields(files: Sequence[str], pattern: str) -> Fields:
    """The files that match a pattern such as `sub-{subject}_ses-{session}*`, with the value of each field."""
    expression = _compiled(pattern)
    fields = {}
    for file in files:
        match = expression.search(_without_suffix(file)) or expression.search(file)
        if match:
            fields[file] = match.groupdict()
    if files and not fields:
        raise InputError(f"No file's name matches --file-names {pattern!r}. The first is {files[0]!r}.")
    return fields


def bids_fields(files: Sequence[str]) -> Fields:
    """The subject in the names of a BIDS folder, and the session and run if there are several."""
    if not all(map(is_bids, files)):
        return {}
    entities = {file: _entities(file) for file in files}
    people = [found["sub"] for found in entities.values()]
    if len(set(people)) == len(files) and not any("/" in file for file in files):
        return {}  # an ordinary folder with a file per person
    fields: Fields = {file: {"subject": f"sub-{found['sub']}"} for file, found in entities.items()}
    for entity in ("ses", "run"):
        values = {file: found.get(entity, "1") for file, found in entities.items()}
        if len(set(values.values())) > 1:
            for file, value in values.items():
                fields[file][BIDS_ROLES[entity]] = value
    return fields


def personal_names(files: Sequence[str]) -> list[str]:
    """An ID for each file, where the files do not say whose they are. Ask if one person may have several."""
    parts = [NAME_PART.findall(_without_suffix(file)) for file in files]
    varying = _varying(parts)
    people = [at for at in varying if not all(VISIT_PART.fullmatch(name[at]) for name in parts)]
    if varying and (not people or len({name[people[0]] for name in parts}) < len(files)):
        whole = "{subject}" if _distinct_stems(files) else "{group}/{subject}"
        raise ask(
            f"Files such as {files[0]!r} and {files[1]!r} have no subject column, and their names suggest several "
            "sessions of one person.",
            {
                "that is so": {"file_names": guessed_pattern(files, with_subject=True)},
                "each file is another person": {"file_names": whole},
            },
        )
    if _distinct_stems(files):
        return [PurePosixPath(file).stem for file in files]
    for level in zip(*(file.split("/")[:-1] for file in files), strict=False):  # as in p01/data.csv
        if len(set(level)) == len(files):
            return list(level)
    raise InputError("Several files have one name. Say which to read, and whose they are, with --file-names.")


def guessed_pattern(files: Sequence[str], *, with_subject: bool) -> str:
    """A `file_names` pattern that picks out the session, and the subject too if the files do not hold it."""
    parts = [NAME_PART.findall(_without_suffix(file)) for file in files]
    varying = _varying(parts)
    visits = [at for at in varying if all(VISIT_PART.fullmatch(name[at]) for name in parts)]
    others = [at for at in varying if at not in visits]
    if not varying or not (with_subject or visits):
        return "{session}" if _distinct_stems(files) else "{session}/*"
    session = visits[0] if visits else others.pop()
    subject = others[0] if others else next((at for at in range(len(parts[0])) if at != session), None)
    fields = dict.fromkeys(varying, "*") | {session: "{session}"}
    if with_subject and subject is not None:
        fields[subject] = "{subject}"
    position = iter(range(len(parts[0])))
    pattern = NAME_PART.sub(lambda part: fields.get(next(position), part[0]), _without_suffix(files[0]))
    if "{subject}{session}" in pattern:  # as in rat1day2, where only the word tells the two apart
        return pattern.replace("}{", "}" + parts[0][session].rstrip("0123456789") + "{")
    return pattern


def _tables_below(folder: Path) -> list[str]:
    """Hidden files, and the folders that psybandit has written results to, are passed over."""
    tables = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and not Path(parent, name, RESULTS_MARK).exists()]
        for name in files:
            if Path(name).suffix.lower() in READERS and name[0] not in ".~" and not ABOUT.match(name):
                tables.append(Path(parent, name).relative_to(folder).as_posix())
    return tables


def _is_ignored(folder: Path, file: str, ignore: Sequence[str | Path]) -> bool:
    for name in ignore:
        if isinstance(name, str) and any(fnmatch.fnmatch(f"/{file}", f"*/{name}{end}") for end in ("", "/*")):
            return True
        path = os.path.expanduser(name)
        if os.path.isfile(path) and os.path.samefile(path, folder / file):
            return True
    return False


def _ask_about_mixtures(files: list[str], options: Options) -> None:
    """Ask before reading tables both in the folder and below it, or several tasks of a BIDS folder."""
    top = [file for file in files if "/" not in file]
    below = sorted({file.split("/")[0] for file in files if "/" in file})
    if top and below:
        raise ask(
            f"The folder has tables of its own, such as {top[0]!r}, and others in subfolders, such as {below[0]!r}.",
            {
                "only its own hold the trials": options.ignoring(*below),
                "only those in subfolders do": options.ignoring(*top),
                "all of them do": {"file_names": "*"},
            },
        )
    tasks = sorted({_entities(file).get("task", "") for file in files if is_bids(file)} - {""})
    if len(tasks) > 1:
        answers = {f"the bandit is {task!r}": {"file_names": f"*_task-{task}_*"} for task in tasks}
        raise ask("The folder holds several tasks.", answers)


def _compiled(pattern: str) -> re.Pattern[str]:
    """`*` is anything, and `{name}` a field. A field just before `*` ends at an underscore or a full stop."""
    pieces = []
    seen = set()
    for field, star, literal in re.findall(r"\{(\w+)\}(?=(\*?))|(.)", pattern):
        if not field:
            pieces.append("[^/]*" if literal == "*" else re.escape(literal))
        elif field in seen:
            pieces.append(f"(?P={field})")
        elif field.isidentifier():
            pieces.append(f"(?P<{field}>{'[^/_.]+' if star else '[^/]+?'})")
        else:
            raise InputError(f"{{{field}}} in --file-names is no name. The usual ones are {list(names.USUAL)}.")
        seen.add(field)
    return re.compile(f"(?:^|/){''.join(pieces)}$")


def _varying(parts: list[list[str]]) -> list[int]:
    """The positions at which the names differ, among those that all of them have."""
    return [at for at, values in enumerate(zip(*parts, strict=False)) if len(set(values)) > 1]


def _entities(file: str) -> dict[str, str]:
    return dict(re.findall(r"([a-z]+)-([^_]+)_", PurePosixPath(file).name))


def _distinct_stems(files: Sequence[str]) -> bool:
    return len({PurePosixPath(file).stem for file in files}) == len(files)


def _without_suffix(file: str) -> str:
    return file.removesuffix(PurePosixPath(file).suffix)
