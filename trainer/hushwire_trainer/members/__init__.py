"""Fits the parts of a bundle."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from hushwire.parts import MEMBER_KINDS


def module_for(kind: str) -> ModuleType | None:
    """The module that can `fit` and `adapt` a kind of member. Estimators are the study's alone."""
    name = f"{__name__}.{kind}"
    return import_module(name) if kind in MEMBER_KINDS and find_spec(name) else None
