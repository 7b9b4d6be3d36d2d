"""Reading and editing documents."""

import json
from typing import Any

from componentize_py_types import Err
from wit_world.exports.mapping import Change, Edit, Place, Subject, Target
from wit_world.imports import documents, types
from wit_world.imports.types import Document, Location, Stop

from . import refused

__all__ = [
    "Change",
    "Edit",
    "Place",
    "Subject",
    "Target",
    "at",
    "declined",
    "edit",
    "file",
    "itself",
    "read_text",
    "resource",
    "span",
    "text_of",
]


def declined(reason: str) -> Err[Stop]:
    """Raise this to leave a subject to the next writer for its kind."""
    return refused("declined", reason)


def itself() -> list[Subject]:
    """What `expand` returns for a resource that generates no others."""
    return [Subject(None, "", [], None, "")]


def at(target: Target, pointer: str) -> Location:
    """The value at a JSON pointer in the target's resource."""
    return Location(types.Document_Input(target.input), pointer, [])


def resource(target: Target) -> Any:
    """The resource that the rule is on: the generated one, or else the input."""
    if target.subject.json is not None:
        return json.loads(target.subject.json)
    found = _read(at(target, ""))
    return None if found is None else json.loads(found.json)


def read_text(location: Location) -> str | None:
    """A scalar as it is written, so that `1.10` is not `1.1`. None if there is none."""
    found = _read(location)
    if found is None:
        return None
    value = json.loads(found.json)
    return value if isinstance(value, str) else dict(found.spellings).get("")


def _read(location: Location) -> documents.Value | None:
    [answer] = documents.read([location])
    if isinstance(answer, Err):
        raise Err(types.Stop_Refused(answer.value))
    return answer.value


def file(repository: str, revision: str, name: str) -> Document:
    """A file of a repository, named from its root."""
    return types.Document_File((types.Path(repository, revision, name), 0))


def text_of(document: Document) -> str | None:
    """The text of a file that is not YAML or JSON, with this run's edits. None if there is no such file."""
    return read_text(Location(document, "/~text", []))


def span(document: Document, text: str, start: int, end: int) -> Location:
    """The place of `text[start:end]`, where `text` is what `text_of` gave in this call."""
    return Location(document, f"/~text/{len(text[:start].encode())}-{len(text[:end].encode())}", [])


def edit(location: Location, value: object) -> Edit:
    """Sets a value. The host adds quotes where needed, but not in a span, and keeps every other byte."""
    return Edit(location, json.dumps(value))
