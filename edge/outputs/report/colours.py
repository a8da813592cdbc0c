"""A plot has one colour and one kind of line, on every picture and in every chart."""

from typing import NamedTuple

# Dark enough for white paper, and none is the green that would vanish in a crop.
COLOURS = ("#0065d1", "#d95500", "#b8189f", "#008c99", "#222222", "#c8102e", "#6f4bd8", "#967800")
DASHES = ("none", "9 5", "1 5", "9 5 1 5")  # with the colours, enough for all 32 plots


class Style(NamedTuple):
    colour: str
    dash: str


def style_of(index: int) -> Style:
    round_number, place = divmod(index, len(COLOURS))
    return Style(COLOURS[place], DASHES[round_number % len(DASHES)])
