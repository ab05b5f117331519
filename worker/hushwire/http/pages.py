"""The try-it page and the API's reference. Both load nothing but this server's own files."""

from importlib.resources import files

from fastapi import FastAPI, Response
from starlette.routing import Route

_FILES = {
    "/": ("try.html", "text/html"),
    "/docs": ("docs.html", "text/html"),
    "/static/try.js": ("try.js", "text/javascript"),
    "/static/docs.js": ("docs.js", "text/javascript"),
    "/static/element.js": ("element.js", "text/javascript"),
    "/static/style.css": ("style.css", "text/css"),
    "/static/icon.svg": ("icon.svg", "image/svg+xml"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def add_pages(app: FastAPI) -> None:
    for path, (name, media_type) in _FILES.items():
        content = (files("hushwire.http") / "static" / name).read_bytes()
        page = Response(content, headers=_HEADERS, media_type=media_type)
        app.router.routes.append(Route(path, page, methods=["GET"]))
