"""When a photo or a video was taken, as it says itself. A file's own dates change when copied."""

import re
import struct
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timezone, tzinfo
from pathlib import Path

from PIL import ExifTags, Image

# A datetime without a zone is local time, and a plain date has no known hour.
Taken = date | datetime

UNSET_YEAR = 2000  # a camera whose clock was never set says this year, or an earlier one
DAY = r"(20\d\d)([-_.]?)(\d\d)\2(\d\d)"
IN_NAME = re.compile(
    rf"(?<!\d){DAY}(?:(?:[-_T ]| at )?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)\d*(Z?))?(?!\d)"
)
# Apple's has the local zone. The other is in UTC.
VIDEO_TAGS = ("com.apple.quicktime.creationdate", "creation_time")
LAYOUTS = [f"%Y-%m-%dT%H:%M:%S{rest}" for rest in ("", "%z", ".%f%z")]


def _stated(text: str) -> datetime | None:
    for layout in LAYOUTS:
        with suppress(ValueError):
            if (moment := datetime.strptime(text, layout)).year > UNSET_YEAR:
                return moment
    return None


def _in_exif(path: Path) -> datetime | None:
    exif, tag = Image.Exif(), ExifTags.Base
    unreadable = (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError)
    with suppress(*unreadable), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of damaged tags and many pixels, which are not decoded
        with Image.open(path) as image:
            # Asked for its tags, a PNG file would be decoded whole.
            if image.format == "PNG":
                exif.load(image.info.get("exif", b""))
            else:
                exif = image.getexif()
            tags = exif.get_ifd(ExifTags.IFD.Exif)
        text, zone = (
            str(tags.get(name, "")).strip("\0 :")
            for name in (tag.DateTimeOriginal, tag.OffsetTimeOriginal)
        )
        return _stated(text.replace(":", "-", 2).replace(" ", "T") + zone)
    return None


def _in_name(path: Path) -> Taken | None:
    """A folder counts only if its whole name is a date: "sown 2027-05-01" dates no picture."""
    folders = path.absolute().parent.parts[::-1]
    for found in filter(None, (IN_NAME.search(path.stem), *map(IN_NAME.fullmatch, folders))):
        year, mark, month, day, *clock, utc = found.groups()
        with suppress(ValueError):
            taken = date(int(year), int(month), int(day))
            if clock[0]:
                hour, minute, second = map(int, clock)
                zone = timezone.utc if utc else None
                return datetime.combine(taken, time(hour, minute, second), zone)
            if mark or found[0] in folders:  # eight digits in a file's name may be a barcode
                return taken
    return None


def of_photo(path: Path) -> Taken | None:
    return _in_exif(path) or _in_name(path)


def of_video(path: Path, tags: Mapping[str, str]) -> Taken | None:
    stated = (_stated(tags.get(name, "")) for name in VIDEO_TAGS)
    return next(filter(None, stated), None) or _in_name(path)


def of_stamp(unix_time: float) -> datetime | None:
    moment = datetime.fromtimestamp(unix_time, timezone.utc)
    return moment if moment.year > UNSET_YEAR else None


def day_of(taken: Taken, zone: tzinfo | None) -> date:
    """Where it was taken. A time in UTC says nothing of the place, so there `zone` decides."""
    if not isinstance(taken, datetime):
        return taken
    return (taken.astimezone(zone) if taken.tzinfo == timezone.utc else taken).date()


def in_utc(taken: Taken, zone: tzinfo | None) -> datetime:
    """A day without an hour is taken at its noon."""
    moment = taken if isinstance(taken, datetime) else datetime.combine(taken, time(12))
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(timezone.utc)


def as_text(taken: Taken | None) -> str | None:
    if isinstance(taken, datetime):
        precision = "milliseconds" if taken.microsecond else "seconds"
        return taken.isoformat(timespec=precision).replace("+00:00", "Z")
    return taken.isoformat() if taken else None
