"""Keep the credentials in URLs out of everything that is shown or stored."""

import re

MASK = "***"
_URL = re.compile(r"\b[a-z][a-z0-9_+.-]{1,40}://\S+", re.IGNORECASE)
_NAME = r"[^/:@]*:(?!\d*(?:[/?#]|$))"  # Before a password, not before a port.
# People paste passwords that hold /, @ or ? without escaping them.
_USER = re.compile(rf"(?<=://)(?:{_NAME}[^?]*@|{_NAME}.*?@(?:[^?]*@)?|[^/?]*@)")
_QUERY_VALUE = re.compile(r"(?<=[?&#])([\w.-]*=)?[^&#]+")


def redact(text: str) -> str:
    """Mask the user, password and query values of each URL in `text`.

    Any query value may be a token or a signature, so all are masked.

    >>> redact("https://ada:secret@example.org/t.csv?sig=abc")
    'https://***@example.org/t.csv?sig=***'
    """
    return _URL.sub(_mask, text)


def _mask(url: re.Match[str]) -> str:
    return _QUERY_VALUE.sub(rf"\1{MASK}", _USER.sub(f"{MASK}@", url[0], count=1))
