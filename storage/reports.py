"""Reports: a page, and beside it the same figures as JSON."""

from pathlib import Path

from pydantic_core import to_jsonable_python

from firesift.core.errors import InputError
from firesift.storage.files import write_bytes, write_json
from firesift.storage.workspace import Workspace


def check_page_path(out: Path | None) -> None:
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file name that ends in .html")


def write_report(
    workspace: Workspace, name: str, html: bytes, data: object, out: Path | None = None
) -> Path:
    path = out or workspace.root / "reports" / f"{name}.html"
    write_json(path.with_suffix(".json"), to_jsonable_python(data, inf_nan_mode="null"))
    write_bytes(path, html)
    return path
