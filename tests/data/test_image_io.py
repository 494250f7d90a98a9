import io
import struct
import subprocess
import sys
import warnings
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms

from vizbow.data.collection import Item
from vizbow.data.image_io import read_image, reduce_image
from vizbow.errors import InputError

pillow_heif.register_heif_opener()  # Only to write the files.

FORMATS = ["PNG", "JPEG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000"]


def encode_image(image, format, **options):
    file = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file, format, **options)
    return file.getvalue()


def compute_mean_error(a, b):
    assert a.shape == b.shape
    assert a.dtype == np.uint8
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_decodes_to_the_same_pixels(format, create_pixels):
    assert (
        compute_mean_error(read_image(encode_image(create_pixels(0), format)), create_pixels(0)) < 4
    )


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_refused(format):
    noise = np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8)
    content = encode_image(noise, format)
    with pytest.raises(InputError, match="damaged"):
        read_image(content[: len(content) * 2 // 3], 16)


# How a camera stores an upright picture, for each EXIF orientation.
STORED_ORIENTATIONS = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED_ORIENTATIONS)
def test_exif_orientation_is_applied(format, orientation, create_pixels, tmp_path):
    upright, exif = create_pixels(1, 96, 64), Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "photo"
    path.write_bytes(
        encode_image(STORED_ORIENTATIONS[orientation](upright), format, exif=exif.tobytes())
    )
    assert compute_mean_error(read_image(path), upright) < 4
    assert compute_mean_error(read_image(path, 24), reduce_image(upright, 24)) < 4
    assert Item.from_file(path).size == (96, 64)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.filterwarnings("error")
def test_damaged_metadata_is_ignored(format, create_pixels):
    for exif in (b"Exif\0\0nonsense", b"Exif\0\0II*\0\xff\xff", b"Exif\0\0II*\0\x08\0\0\0\x09"):
        content = encode_image(create_pixels(0), format, exif=exif, icc_profile=b"nonsense")
        assert compute_mean_error(read_image(content), create_pixels(0)) < 4


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF")])
def test_other_colour_spaces(mode, format, create_pixels):
    content = encode_image(Image.fromarray(create_pixels(2)).convert(mode), format)
    assert compute_mean_error(read_image(content), create_pixels(2)) < 3
    assert compute_mean_error(read_image(content, 12), reduce_image(create_pixels(2), 12)) < 3


@pytest.mark.parametrize("max_side", [None, 12])
def test_a_colour_profile_is_applied(max_side, create_pixels):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    content = encode_image(create_pixels(3), "PNG", icc_profile=red_is_blue)
    expected = reduce_image(create_pixels(3)[..., ::-1].copy(), max_side)
    assert compute_mean_error(read_image(content, max_side), expected) < 1


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm", ".jp2"])
@pytest.mark.parametrize("channels", [[0], [0, 1, 2]])
def test_sixteen_bits_are_scaled_and_not_clipped(suffix, channels, create_pixels):
    pixels = create_pixels(4, 64, 64)[..., channels]
    _, content = cv2.imencode(suffix, pixels[..., ::-1].astype(np.uint16) * 257)
    assert (
        compute_mean_error(read_image(content.tobytes()), np.broadcast_to(pixels, (64, 64, 3))) < 1
    )


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 4095), (">u2", 65535), (np.float32, 1)])
def test_high_bit_depth_grey_is_scaled(dtype, white, create_pixels):
    grey = create_pixels(5)[..., 0]
    content = encode_image((grey * (white / 255)).astype(dtype), "TIFF")
    assert compute_mean_error(read_image(content)[..., 1], grey) < 0.1


@pytest.mark.parametrize("max_side", [None, 8])
def test_transparent_pixels_become_white(max_side):
    values = np.zeros((32, 32), np.uint8)
    values[:, 16:] = 100
    grey, opacity = Image.fromarray(values), Image.fromarray(np.uint8(values > 0) * 255)
    files = [
        encode_image(Image.merge("RGBA", [grey, grey, grey, opacity]), "PNG"),
        encode_image(Image.merge("LA", [grey, opacity]), "PNG"),
        encode_image(grey, "PNG", transparency=0),
        encode_image(grey.convert("RGB"), "PNG", transparency=(0, 0, 0)),
        encode_image(grey.convert("P"), "GIF", transparency=0),
        encode_image(values.astype(np.uint16) * 257, "PNG", transparency=0),
    ]
    for content in files:
        image = read_image(content, max_side)
        assert (image[0, 0].tolist(), image[0, -1].tolist()) == ([255] * 3, [100] * 3)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("size", "expected"),
    [((1, 1), (1, 1)), ((3620, 39), (40, 1)), ((8, 900), (1, 40)), ((1601, 1203), (40, 30))],
)
def test_reduction_keeps_the_shape_and_never_enlarges(format, size, expected, create_pixels):
    content = encode_image(create_pixels(6, *size), format)
    image = read_image(content, 40)
    assert image.shape == (expected[1], expected[0], 3)
    assert compute_mean_error(image, reduce_image(read_image(content), 40)) < 2


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side, create_pixels):
    content = bytearray(encode_image(create_pixels(0), "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match="more pixels than the limit"):
        read_image(bytes(content))


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"<html>", "not an image"), (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image")],
)
def test_other_content_is_refused_with_its_reason(content, reason):
    with pytest.raises(InputError, match=reason):
        read_image(content)


def test_arrays_of_any_kind_become_the_same_item(create_pixels):
    grey = create_pixels(7)[..., 0]
    rgb = np.dstack([grey] * 3)
    opaque = np.dstack([rgb, np.full_like(grey, 255)])
    arrays = [grey, grey[..., None], opaque, rgb / 255, rgb.astype(int), rgb * np.uint16(257)]
    for array in arrays:
        assert Item.from_pixels(array) == Item.from_pixels(rgb)
        assert np.array_equal(Item.from_pixels(array).read(), rgb)
    assert Item.from_pixels(rgb[::-1]).digest != Item.from_pixels(rgb).digest


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((0, 4)), np.zeros((3, 8, 8)), np.full((4, 4), np.nan), [["a"]]]
)
def test_invalid_array_is_refused(array):
    with pytest.raises(InputError):
        Item.from_pixels(array)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", [*FORMATS, "float TIFF", "12-bit TIFF"])
def test_mutated_bytes_give_pixels_or_input_error(format, create_pixels, monkeypatch):
    monkeypatch.setattr("vizbow.data.decoder_settings.MAX_PIXELS", 10**6)
    monkeypatch.setattr("vizbow.data.tiff.MAX_PIXELS", 10**6)
    if format in FORMATS:
        content = encode_image(create_pixels(0), format)
    else:
        file = io.BytesIO()
        scale = np.float32(1 / 255) if format == "float TIFF" else np.uint16(16)
        tifffile.imwrite(file, create_pixels(0) * scale, photometric="rgb", compression="lzw")
        content = file.getvalue()
    generator = np.random.default_rng(0)
    error_count = 0
    for _ in range(40):
        mutated = np.frombuffer(content, np.uint8).copy()
        span = min(generator.choice([32, 256, len(content)]), len(content))
        mutated[generator.integers(span, size=3)] = generator.integers(256, size=3)
        try:
            pixels = read_image(mutated.tobytes(), 32)
        except InputError:
            error_count += 1
        else:
            assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
            assert 0 < min(pixels.shape[:2]) <= max(pixels.shape[:2]) <= 32
    assert 0 < error_count < 40


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", FORMATS)
def test_host_pixel_limit_is_ignored_and_restored(format, create_pixels, monkeypatch):
    content, filters = encode_image(create_pixels(0), format), list(warnings.filters)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(content).shape == (32, 48, 3)
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == (10, filters)


def test_import_and_heif_decoding_leave_global_settings_unchanged(create_pixels, tmp_path):
    path = tmp_path / "photo.heic"
    path.write_bytes(encode_image(create_pixels(0), "HEIF"))
    script = """
import sys, warnings, cv2, numpy
from PIL import Image
Image.init()
def get_settings():
    return Image.MAX_IMAGE_PIXELS, list(warnings.filters), set(Image.OPEN)
expected = get_settings()
from vizbow.data.image_io import read_image
assert read_image(sys.argv[1]).shape == (32, 48, 3)
assert get_settings() == expected
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=120)
