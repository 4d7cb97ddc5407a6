"""Code that a stored study or model names is someone else's, until the user says otherwise."""

from collections.abc import Collection, Iterable

from eigenflow.errors import InputError


def package(path: str) -> str:
    """
    >>> package("lightgbm.sklearn.LGBMClassifier")
    'lightgbm'
    """
    return path.replace(":", ".").partition(".")[0]


def require_trust(paths: Iterable[str], trusted: Collection[str], subject: str) -> None:
    """Refuse any of these import paths that is not in a `trusted` package."""
    if refused := sorted({path for path in paths if package(path) not in trusted}):
        packages = sorted(set(map(package, refused)))
        raise InputError(
            f"{subject} uses {', '.join(refused[:5])}{', ...' if len(refused) > 5 else ''}. "
            "Nothing was imported, as that could run someone else's code. If you trust its "
            f"author, pass --trust {','.join(packages)} (in Python, trust={packages!r})."
        )
