"""The cells of a workbook that look empty to its reader, but are formulas with no usable result."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Cell = tuple[int, int]
"""A row and a column, counted from 0."""

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


def failed_formulas(path: Path, sheet: str) -> dict[Cell, str]:
    """Each such cell of a sheet with its error, or with "" where no result was stored."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            return dict(_in_open_document(archive, sheet))
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        return dict.fromkeys(_in_excel(archive, sheet), "")


def column_letters(column: int) -> str:
    """A column's name in a spreadsheet, from its place: A for 0, and AA for 26."""
    earlier, last = divmod(column, 26)
    letter = chr(ord("A") + last)
    return column_letters(earlier - 1) + letter if earlier else letter


def _in_excel(archive: zipfile.ZipFile, sheet: str) -> list[Cell]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(relation.attrib["Target"] for relation in links if relation.get("Id") == link)
    part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    if not re.search(rb"[<:]f[ >/]", archive.read(part)):
        return []
    results = dict(_excel_results(archive, part))
    # XlsxWriter stores 0 for every formula, and asks for all to be worked out on opening.
    if book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and set(results.values()) == {"0"}:
        return list(results)
    return [cell for cell, result in results.items() if result is None]


def _excel_results(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[Cell, str | None]]:
    row = -1
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if not element.tag.endswith("}row"):
                continue
            space = element.tag.removesuffix("row")
            row = int(element.get("r", row + 2)) - 1
            column = -1
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                if letters:
                    column = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(letters[::-1])) - 1
                else:
                    column = column + 1
                if cell.find(f"{space}f") is not None and cell.get("t") != "inlineStr":
                    result = cell.findtext(f"{space}v")
                    # A formula may well give empty text.
                    if cell.get("t") != "str" and not result:
                        result = None
                    yield (row, column), result
            element.clear()


def _in_open_document(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[Cell, str]]:
    content = archive.read("content.xml")
    if b":formula=" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    row = 0
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    for element in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in element:
            if cell.get(f"{_CALC}value-type") == "error":
                yield (row, column), "".join(cell.itertext()).strip()
            elif cell.get(f"{_TABLE}formula") and not cell.get(f"{_OFFICE}value-type") and not len(cell):
                yield (row, column), ""
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
