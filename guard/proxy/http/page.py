"""The web page: the files in `guard/proxy/page`, as they are."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Response

from guard.drafts.output.formats import STYLE
from guard.proxy.http.routes import PAGE_FILES

FOLDER = Path(__file__).parents[1] / "page"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    # With the last directive, a browser refuses to treat any string as markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def serve_page(app: FastAPI) -> None:
    files = {path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in TYPES}
    files[STYLE.name] = STYLE

    @app.get(PAGE_FILES + "{name:path}", include_in_schema=False)
    def page_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), headers=HEADERS, media_type=TYPES[files[name].suffix])

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return page_file("index.html")
