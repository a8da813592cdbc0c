"""Something that a person should look at."""

from dataclasses import dataclass, field

CONFIRMATIONS = 3  # measurements in a row, so that one bad frame raises no alert


@dataclass(frozen=True)
class Alert:
    kind: str
    text: str
    subject: dict[str, str | int | None] = field(default_factory=dict)  # such as plot and plant


def newly_true(raised: list[str], kind: str, holds: bool | None) -> bool:
    """Whether to raise an alert: once, until it stops holding. None changes nothing."""
    if holds and kind not in raised:
        raised.append(kind)
        return True
    if holds is False and kind in raised:
        raised.remove(kind)
    return False
