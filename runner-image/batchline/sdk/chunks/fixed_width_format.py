"""The form of a fixed-width file, which its reader and its writer share."""

from __future__ import annotations

import codecs
from collections.abc import Sequence

from batchline.sdk.chunks.control_records import COMPUTED, ControlRecords
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.input_scan import NEXT_LINE, is_ebcdic
from batchline.sdk.chunks.record_layout import RecordLayout


class FixedWidthFormat:
    """Checks the arguments that describe a fixed-width file, and holds its records' layouts."""

    def __init__(
        self,
        fields: Sequence[Field],
        header: Sequence[Field] | None,
        trailer: Sequence[Field] | None,
        encoding: str,
        line_end: str,
        widths: str,
    ) -> None:
        self.encoding, self.line_end = codecs.lookup(encoding).name, line_end
        self.is_ebcdic = is_ebcdic(self.encoding)
        if line_end not in ("\n", "\r\n", "\r", "") and not (line_end == NEXT_LINE and self.is_ebcdic):
            raise ValueError(rf'line_end is "\n", "\r\n", "\r", "" or, in EBCDIC, "\x85", not {line_end!r}')
        if widths not in ("characters", "bytes"):
            raise ValueError(f'widths is "characters" or "bytes", not {widths!r}')
        self.in_bytes = widths == "bytes" and not self.is_ebcdic  # There, a character is a byte.
        if self.in_bytes and self.encoding.startswith(("utf-16", "utf-32")):
            raise ValueError(f"in {self.encoding}, give the widths in characters")
        self.layout = RecordLayout("fields", fields, self.encoding, in_bytes=self.in_bytes)
        self.layout.require_widths()
        for field in fields:
            if field.kind in COMPUTED:
                raise ValueError(
                    f"{field.label} is a {field.kind.value}, so it belongs in the header or trailer"
                )
        self.controls = ControlRecords(header, trailer, self.encoding, fields, in_bytes=self.in_bytes)
