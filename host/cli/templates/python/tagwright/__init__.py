"""Helpers for tagwright policies. `wit_world` is generated from wit/policy.wit.

What a policy prints goes to its log, and `datetime.now()` is the time of the run.
"""

import io
import sys

from componentize_py_types import Err
from wit_world.imports import types
from wit_world.imports.types import Rule, Stop

# Otherwise printing half of a surrogate pair raises an error.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")


def setting(rule: Rule, key: str, default: str = "") -> str:
    """A setting by its annotation key: `constraint`, `option.prefix`."""
    return dict(rule.settings).get(key, default)


def held(code: str, message: str, help: str = "") -> Err[Stop]:
    """Raise this for a deliberate wait."""
    return Err(types.Stop_Held(types.Problem(code, message, help, None)))


def refused(code: str, message: str, help: str = "") -> Err[Stop]:
    """Raise this if the configuration cannot work."""
    return Err(types.Stop_Refused(types.Problem(code, message, help, None)))


def invalid_setting(key: str, message: str, help: str = "") -> Err[Stop]:
    """Raise this for a value that cannot work. The message points at its line."""
    problem = types.Problem("invalid-rule", message, help, types.Blame_Setting(key))
    return Err(types.Stop_Refused(problem))
