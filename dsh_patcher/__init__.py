"""Lets text-only models in DeepSeek Harness work with pasted images."""

from pathlib import Path

__version__ = "0.4.0"

_PACKAGE = Path(__file__).parent
# A wheel holds anchors/ and vision/ inside the package; a checkout holds them beside it.
DATA = _PACKAGE if (_PACKAGE / "vision").is_dir() else _PACKAGE.parent
