"""What a user may say about a table, where the file does not settle it."""

from pathlib import PurePath
from typing import Literal, Self

from pydantic import ValidationError, field_validator

from hushwire.errors import HushwireError, explain
from hushwire.schema import Schema

Format = Literal["csv", "tsv", "jsonl", "parquet", "lines"]
TEXT_COLUMNS = ("text", "comment", "comment_text", "body", "message")
SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


class ReadOptions(Schema):
    format: Format | None = None
    separator: str | None = None
    encoding: str | None = None
    text_column: str | None = None

    @classmethod
    def from_flags(
        cls, format: str | None, separator: str | None, encoding: str | None, column: str | None
    ) -> Self:
        flags = {"format": format, "separator": separator, "encoding": encoding}
        try:
            return cls.model_validate(flags | {"text_column": column})
        except ValidationError as error:
            raise HushwireError(f"--{explain(error)}.") from None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator in ("tab", r"\t"):
            return "\t"
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n'
        ):
            raise ValueError("give one ASCII character other than a quote, or 'tab'")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is unknown; examples are cp1252 and utf-16") from None
        return encoding

    @property
    def text_names(self) -> set[str]:
        """What the column of comments may be called, case-folded."""
        return {self.text_column.strip().casefold()} if self.text_column else set(TEXT_COLUMNS)
