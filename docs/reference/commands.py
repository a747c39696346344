"""A MkDocs hook that fills commands.md with the help of every command and algorithm."""

import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any

from qcore.cli import main


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    return "\n".join([markdown, *sections()]) if page.file.src_uri == "reference/commands.md" else markdown


def sections(*words: str) -> Iterator[str]:
    """The help of `qcore WORDS`, and then of each subcommand that it lists."""
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([*words, "--help"])
    text = printed.getvalue()
    if not text.startswith("Usage:"):
        raise RuntimeError(f"qcore {' '.join(words)} printed no help.")
    yield f"#{'#' * max(len(words), 1)} {' '.join(['qcore', *words])}\n\n```text\n{text}```\n"
    for name in re.findall(r"^  (\S+)", text.partition("\nCommands:\n")[2], re.MULTILINE):
        yield from sections(*words, name)
