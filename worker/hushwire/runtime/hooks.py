"""The user's own functions, named in the settings as `module:function`."""

import pkgutil
from collections.abc import Callable
from typing import Any, cast

from hushwire.errors import HushwireError
from hushwire.telemetry.logs import describe


def load_hook(name: str, setting: str) -> Callable[..., Any]:
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise HushwireError(
            f"{setting}: cannot load {name}: {error}. Is its folder on PYTHONPATH?"
        ) from None
    except Exception as error:
        raise HushwireError(f"{setting}: importing {name} raised {describe(error)}") from None
    if not callable(function):
        raise HushwireError(f"{setting}: {name} is not a function")
    return cast(Callable[..., Any], function)
