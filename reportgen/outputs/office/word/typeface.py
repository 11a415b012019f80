"""The report's typeface inside a Word file."""

from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import UUID

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part, XmlPart
from docx.oxml.ns import qn
from font_source_sans_pro import font_files_ttf

from reportgen.outputs.office.package import drop_relationships
from reportgen.outputs.office.word.elements import w

FONT = "Source Sans Pro"
_FILES = {"Regular": "SourceSansPro", "Bold": "SourceSansProBold", "Italic": "SourceSansProIt"}
_OBFUSCATED = "application/vnd.openxmlformats-officedocument.obfuscatedFont"


def embed(file: Any) -> None:
    """Puts the typeface in the file, whole so that it can be typed in. Its lines then break alike on every machine."""
    drop_relationships(file.part, ("fontTable",))
    # A program that loads no fonts uses Calibri, which is all but as wide.
    entry = w("font", w("altName", val="Calibri"), w("family", val="swiss"), w("pitch", val="variable"), name=FONT)
    package = file.part.package
    table = XmlPart(PackURI("/word/fontTable.xml"), CONTENT_TYPE.WML_FONT_TABLE, w("fonts", entry), package)
    file.part.relate_to(table, RELATIONSHIP_TYPE.FONT_TABLE)
    for number, (face, name) in enumerate(_FILES.items(), 1):
        content = Path(font_files_ttf[name]).read_bytes()
        key = UUID(bytes=sha256(name.encode()).digest()[:16])
        # As ECMA-376 part 1, 17.8.1 requires.
        start = bytes(byte ^ other for byte, other in zip(content, 2 * key.bytes[::-1], strict=False))
        part = Part(PackURI(f"/word/fonts/font{number}.odttf"), _OBFUSCATED, start + content[32:], package)
        entry.append(w(f"embed{face}", fontKey=f"{{{str(key).upper()}}}"))
        entry[-1].set(qn("r:id"), table.relate_to(part, RELATIONSHIP_TYPE.FONT))
