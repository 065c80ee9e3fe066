"""Face analysis for photos and video."""

from typing import TYPE_CHECKING, Any

from mien.errors import MienError

if TYPE_CHECKING:
    from mien.analyzer import Analyzer

__all__ = ["Analyzer", "MienError"]


def __getattr__(name: str) -> Any:
    """Load the numerical libraries only when they are needed, so that `mien --help` is quick."""
    if name == "Analyzer":
        from mien.analyzer import Analyzer

        return Analyzer
    raise AttributeError(f"module 'mien' has no attribute {name!r}")
