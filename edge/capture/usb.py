"""What the kernel sees of a ZED, which tells a loose cable from a half-started camera."""

from contextlib import suppress
from pathlib import Path

DEVICES = Path("/sys/bus/usb/devices")
STEREOLABS = "2b03"
VIDEO_PRODUCTS = {"f880", "f780", "f682", "f582"}


def describe_zed(devices: Path = DEVICES) -> str:
    products = set()
    for vendor in devices.glob("*/idVendor"):
        with suppress(OSError):  # unplugged meanwhile
            if vendor.read_text().strip() == STEREOLABS:
                products.add((vendor.parent / "idProduct").read_text().strip())
    if products & VIDEO_PRODUCTS:
        return "a ZED is on USB"
    return (
        "only the ZED's sensor half is on USB: replug it into a USB 3 port"
        if products
        else "no ZED is on USB"
    )
