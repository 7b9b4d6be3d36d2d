"""Reading and editing documents."""

import json

from componentize_py_types import Err
from wit_world.exports.mapping import Change, Edit, Place, Subject, Target
from wit_world.imports import documents, types
from wit_world.imports.types import Location

__all__ = ["Change", "Edit", "Place", "Subject", "Target", "at", "edit", "itself", "read_text"]


def itself() -> list[Subject]:
    """What `expand` returns for a resource that generates no others."""
    return [Subject(None, "", [], None, "")]


def at(target: Target, pointer: str) -> Location:
    """The value at a JSON pointer in the target's resource."""
    return Location(types.Document_Input(target.input), pointer, [])


def read_text(location: Location) -> str | None:
    """A scalar as it is written, so that `1.10` is not `1.1`. None if there is none."""
    [answer] = documents.read([location])
    if isinstance(answer, Err):
        raise Err(types.Stop_Refused(answer.value))
    if answer.value is None:
        return None
    value = json.loads(answer.value.json)
    return value if isinstance(value, str) else dict(answer.value.spellings).get("")


def edit(location: Location, value: object) -> Edit:
    """Sets a value. The host adds quotes where needed, and keeps every other byte."""
    return Edit(location, json.dumps(value))
