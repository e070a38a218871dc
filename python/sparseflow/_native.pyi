"""The compiled module. It is private, and the modules beside it give its values their types."""

from typing import Any

def __getattr__(name: str) -> Any: ...
