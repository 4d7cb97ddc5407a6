"""Tell when a disk is at fault. SQLite's words for it reach us wrapped in other errors."""

import re
import resource
import shutil
import tempfile
from pathlib import Path

from eigenflow.errors import EigenflowError
from eigenflow.runtime.home import home

_SYMPTOMS = re.compile("disk I/O error|database or disk is full|File too large|No space left")
_FULL_BYTES = 1 << 20


def disk_fault(text: str, *folders: Path) -> EigenflowError | None:
    """The error to raise if `folders` or our own are full, or `text` tells of a failed write."""
    places = [place for place in (*folders, home(), Path(tempfile.gettempdir())) if place.exists()]
    full = [place for place in places if shutil.disk_usage(place).free < _FULL_BYTES]
    if not (full or _SYMPTOMS.search(text)):
        return None
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    if full:
        cause = f"The disk is full at {full[0]}. Free some space"
    elif limit != resource.RLIM_INFINITY:
        cause = (
            f"Cannot write to the disk at {places[0]}: files are limited to {limit >> 10:,} kB. "
            "Raise the file-size limit (`ulimit -f`)"
        )
    elif "No space left" in text:  # On any disk, such as the one that an export goes to.
        return None
    else:
        cause = f"The disk is full or failing at {places[0]}. Check it, and your quota"
    return EigenflowError(f"{cause}, and run again. Earlier studies are intact.")
