"""Photos as cameras save them."""

from PIL import ExifTags, Image


def save_photo(path, image, taken=None, zone=None):
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.OffsetTimeOriginal: zone}
    exif[ExifTags.IFD.Exif] = {tag: text for tag, text in tags.items() if text}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image[..., ::-1]).save(path, exif=exif, quality=95)
    return path
