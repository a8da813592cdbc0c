"""The trackers that a user can choose from."""

from edge.core.choices import TrackerName
from edge.wheat.tracking.paper_tracker import PaperTracker
from edge.wheat.tracking.rooted_tracker import RootedTracker

TRACKERS: dict[TrackerName, type[RootedTracker | PaperTracker]] = {
    TrackerName.rooted: RootedTracker,
    TrackerName.paper: PaperTracker,
}
