"""The types of the page's files, whatever the system calls them.

Python takes them from the Windows registry, where `.js` is often plain text, and a browser refuses
a module or a style sheet of the wrong type.
"""

from mimetypes import MimeTypes
from posixpath import splitext

_FOLDERS = ("/assets/", "/_dash-component-suites/")
_TYPES = MimeTypes().types_map[True]  # A new instance has Python's own table, and no other.


def media_type_of(path: str) -> str | None:
    """None unless the address is that of such a file."""
    kind = _TYPES.get(splitext(path)[1]) if path.startswith(_FOLDERS) else None
    return f"{kind}; charset=utf-8" if kind and kind.startswith("text/") else kind
