"""The trackers that a user can choose from."""

from edge.choices import TrackerName
from edge.wheat.paper_tracker import PaperTracker
from edge.wheat.rooted_tracker import RootedTracker

TRACKERS: dict[TrackerName, type[RootedTracker | PaperTracker]] = {
    TrackerName.rooted: RootedTracker,
    TrackerName.paper: PaperTracker,
}
