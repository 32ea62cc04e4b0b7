"""The small files that options name: class names, class maps, image sizes and lists of images."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from detect_eval.arrays import as_python
from detect_eval.dataset import Id
from detect_eval.errors import InputError, show
from detect_eval.formats.cells import is_garbled
from detect_eval.formats.file_sets import YAML_SUFFIXES, suffix_of
from detect_eval.formats.files import parse_json, read_bytes, read_text
from detect_eval.formats.numerals import whole_number
from detect_eval.formats.tables.headers import simplified
from detect_eval.formats.tables.lines import table_rows, under_header
from detect_eval.ids import as_id

LARGEST_YAML_CHARACTERS = 4 << 20
# The columns of a class's id and its name, best first. Open Images' LabelName is an id.
_ID_COLUMNS = ("id", "classid", "categoryid", "catid", "labelid", "labelname")
_NAME_COLUMNS = (
    "displayname",
    "name",
    "classname",
    "categoryname",
    "labelname",
    "class",
    "category",
    "label",
)
_ROW_NUMBERS = ("index", "")  # pandas' index has no name


def load_yaml(path: Path) -> Any:
    """Every scalar stays text, so that a class called "no" or "010" keeps its name."""
    import yaml

    text = read_text(path)
    if len(text) > LARGEST_YAML_CHARACTERS:
        raise InputError(
            f"{path} is past the limit of {LARGEST_YAML_CHARACTERS >> 20} MiB for YAML. Use JSON."
        )
    try:
        return yaml.load(text, yaml.BaseLoader)  # builds only text, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        cause = "it nests too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())
        raise InputError(f"{path}: not valid YAML: {cause}. Correct it.") from None


def content_of(option: Any) -> tuple[Any, bool]:
    """An option's value, from its file if it is a path, and whether that is a list of lines of text."""
    if not isinstance(option, str | os.PathLike):
        return as_python(option), False
    path = Path(option)
    if suffix_of(path.name) == ".json":
        return parse_json(read_bytes(path), str(path)), False
    if suffix_of(path.name) in YAML_SUFFIXES:
        return load_yaml(path), False
    return [line.strip() for line in read_text(path).strip().splitlines()], True


def called(option: Any, parameter: str) -> str:
    return str(option) if isinstance(option, str | os.PathLike) else parameter


def class_key(value: Any, where: str) -> Id:
    """A class id or name. Text that is a whole number is that number, since JSON keys can only be text."""
    id_ = as_id(value.strip() if isinstance(value, str) else value)
    if id_ is None or id_ == "":
        raise InputError(f"{where}: {show(value)} is not a class id or name. Correct it.")
    return id_ if (number := whole_number(id_)) is None else number


def read_names(option: Any, where: str) -> tuple[dict[Id, str], bool]:
    """Class names by id, and whether they came as a list that counts from 0."""
    if hasattr(option, "items") and getattr(option, "ndim", None) == 1:  # a pandas Series, by its index
        option = dict(option.items()) if list(option.index) != list(range(len(option))) else option
    content, is_text = content_of(option)
    if isinstance(content, Mapping) and isinstance(content.get("categories"), list):
        entries = [entry if isinstance(entry, Mapping) else {} for entry in content["categories"]]
        content = {class_key(entry.get("id"), where): entry.get("name") for entry in entries}
    elif isinstance(content, Mapping) and "names" in content:
        content = content["names"]
    elif is_text and suffix_of(where) in (".csv", ".tsv") and re.search(r"[\t;,]", "".join(content)):
        content = _names_in_table(table_rows(content), where)
    elif is_text:
        lines = [line for line in content if line]
        content = _numbered(lines) or lines
    if isinstance(content, str) or not hasattr(content, "__iter__"):
        raise InputError(
            f"{where}: the names are {show(content)}. Give a list, or a mapping from ids to names."
        )
    names = {}
    for id_, name in content.items() if isinstance(content, Mapping) else enumerate(content):
        if as_id(name) in (None, ""):
            raise InputError(f"{where}: the name of class {show(id_)} is {show(name)}. It must be text.")
        if is_garbled(str(name)):
            raise InputError(f"{where}: the name {show(name)} is not UTF-8. Save it as UTF-8.")
        names[class_key(id_, where)] = str(name).strip()
    if not names:
        raise InputError(f"{where} holds no class names. List them, from class 0 on.")
    return names, not isinstance(content, Mapping)


def _names_in_table(rows: list[list[str]], where: str) -> dict[str, str]:
    """Ids and names, in that order unless a header says otherwise."""

    def columns(row: list[str]) -> list[int | None]:
        simple = list(map(simplified, row))

        def first_of(names: tuple[str, ...]) -> int | None:
            return next((simple.index(name) for name in names if name in simple), None)

        name_at = first_of(_NAME_COLUMNS)
        id_at = first_of(tuple(name for name in _ID_COLUMNS if name_at is None or name != simple[name_at]))
        if id_at is None and name_at is not None and (id_at := first_of(_ROW_NUMBERS)) is not None:
            _refuse_other_numbers(row, rows[rows.index(row) + 1 :], {id_at, name_at}, where)
        return [id_at, name_at]

    names: dict[str, str] = {}
    body = under_header(rows, columns)
    for id_, name in _pairs(rows if body is None else body, where, "an id and a name"):
        if names.setdefault(id_, name) != name:
            raise InputError(f"{where} gives the id {id_} to {show(names[id_])} and {show(name)}. Keep one.")
    return names


def _refuse_other_numbers(header: list[str], body: list[list[str]], used: set[int], where: str) -> None:
    """Row numbers pass for ids only if no other column could hold them."""
    for at, name in enumerate(header):
        if at not in used and all(whole_number(cells[at]) is not None for cells in body if cells[at:]):
            raise InputError(
                f"{where}: the ids may be the row numbers or the column {show(name)}. "
                'Call the right one "id".'
            )


def _pairs(rows: list[list[str]], where: str, wanted: str) -> Iterator[tuple[str, str]]:
    for row in rows:
        if len(cells := [cell for cell in row if cell]) != 2:
            raise InputError(f"{where}: expected {wanted}, but found {show(cells)}. Correct that line.")
        yield cells[0], cells[1]


def _numbered(lines: list[str]) -> dict[str, str] | None:
    """Lines such as "0: cat". With only a space they must count from 0, since "1 euro" may be a name."""
    found = [match for line in lines if (match := re.fullmatch(r"(\d+)( *[:,\t]\s*| +)(\D.*)", line))]
    names = {match[1]: match[3] for match in found}
    counts_up = list(names) == [str(at) for at in range(len(lines))]
    is_evident = counts_up or all(match[2].strip(" ") for match in found)
    return names if is_evident and len(set(names.values())) == len(lines) else None


def read_class_map(option: Any) -> dict[Id, Id]:
    where = called(option, "class_map")
    content, is_text = content_of(option)
    if is_text:
        pairs = list(_pairs(table_rows(content), where, "a class and what it becomes"))
    elif isinstance(content, Mapping):
        pairs = list(content.items())
    else:
        raise InputError(
            f'{where}: expected pairs of classes, as in {{"0": "cat"}}, but found {show(content)}.'
        )
    mapping: dict[Id, Id] = {}
    for pair in pairs:
        source, target = (class_key(value, where) for value in pair)
        if mapping.setdefault(source, target) != target:
            raise InputError(f"{where} maps {show(source)} twice. Keep one.")
    if is_text and not mapping:
        raise InputError(f"{where} is empty. Give a class and what it becomes on each line.")
    return mapping
