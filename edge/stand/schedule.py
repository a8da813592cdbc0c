"""When the next measurement is due, in monotonic seconds."""


def next_due(due: float, started: float, ended: float, interval_s: float) -> float:
    """Counted from when the last was due, so that the schedule does not slip.

    After an overrun the next starts at once. Measurements that were missed are not made up.
    """
    on_schedule = started - due < interval_s / 2
    return max((due if on_schedule else started) + interval_s, ended)
