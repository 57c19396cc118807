from typing import Any


def structure(template: Any) -> Any:
    return template
