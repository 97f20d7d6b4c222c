"""What the importers of all clouds' listings share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from poolfit.api.output.errors import InputError
from poolfit.schema import Document

Entry = dict[str, Any]


class Listing(ABC):
    """The output of one cloud's CLI, on its way into InstanceCatalogs."""

    name: str
    """The default for theirs."""

    def __init__(self) -> None:
        self.errors: list[InputError] = []
        self.notes: list[str] = []

    @abstractmethod
    def read(self, document: Document) -> bool:
        """Returns whether it is this cloud's."""

    @abstractmethod
    def specs(self) -> Iterator[Entry]:
        """That of an InstanceCatalog for each region."""

    def read_record(self, reader: Callable[[Any], None], record: object, source: str, place: str) -> None:
        try:
            reader(record)
        except KeyError as error:
            self.errors.append(
                InputError(source=source, object=place, field=str(error.args[0]), message="is required")
            )
        except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError) as error:
            self.errors.append(InputError(source=source, object=place, message=f"cannot be read: {error}"))

    def read_records(self, document: Document, telling: str, reader: Callable[[Any], None]) -> bool:
        """For a CLI that prints a list, or the API's own page. Some record must have the `telling` key."""
        content = document.content
        records = (
            content.get("value", content.get("items", [content])) if isinstance(content, dict) else content
        )
        if not (isinstance(records, list) and any(isinstance(r, dict) and telling in r for r in records)):
            return False
        for index, record in enumerate(records):
            name = record.get("name") if isinstance(record, dict) else None
            self.read_record(reader, record, document.source, str(name or f"[{index}]"))
        return True
