"""The error that users are meant to read."""


class HushwireError(Exception):
    """A fault the user can fix. The message names the cause; commands print it and exit 1."""


def explain(error: Exception) -> str:
    """List the keys at fault. Values are left out, as they may be secrets or comments."""
    from pydantic import ValidationError  # Only here, as `hushwire --help` need not wait for it.

    if not isinstance(error, ValidationError):
        return f"it has no {error}" if isinstance(error, KeyError) else str(error)
    problems = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "unknown key"
        problems.append(f"{key}: {cause}" if key else cause)
    return "; ".join(problems)
