"""Where a stand's messages lie on the broker."""

HISTORY_TOPICS = (
    "corn/traits",
    "corn/skeleton",
    "corn/canopy",
    "wheat/traits",
    "wheat/trajectories",
    "alert",
)


def prefix_of(stand: str) -> str:
    return f"cropstand/{stand}/"


def history_topics(stand: str) -> list[str]:
    return [prefix_of(stand) + topic for topic in HISTORY_TOPICS]
