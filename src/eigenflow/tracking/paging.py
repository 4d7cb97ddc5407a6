"""MLflow answers every search one page at a time."""

from collections.abc import Callable, Iterator
from typing import Any


def paged(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """All that one of the client's `search_` methods finds. Pages are fetched as they are used."""
    token = None
    while True:
        page = search(*arguments, **options, page_token=token)
        yield from page
        if not (token := page.token):
            return
