import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageDraw

from vizbow.data.collection import Item
from vizbow.data.image_io import read_image

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rgb(create_pixels):
    pixels = create_pixels(0)
    pixels[0, :2] = [[0], [255]]
    return pixels


def convert_source(source):
    return Item.from_pixels(source).read()


def assert_close(actual, expected, tolerance=1):
    expected = np.atleast_3d(expected)
    assert actual.shape == (*expected.shape[:2], 3)
    assert np.abs(actual.astype(float) - expected).max() <= tolerance


def assert_pil_image_matches_path(path):
    with Image.open(path) as image:
        for _ in range(2):  # The first conversion loads the image.
            assert np.array_equal(convert_source(image), read_image(path))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "LAB", "I", "F"])
def test_pil_image_matches_its_file(mode, rgb, tmp_path):
    Image.fromarray(rgb).convert(mode).save(tmp_path / "image.tif")
    assert_pil_image_matches_path(tmp_path / "image.tif")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_pil_image_gets_orientation_and_profile(suffix, rgb, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    bgr = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    path, exif = tmp_path / f"image{suffix}", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(rgb).save(path, exif=exif, icc_profile=bgr)
    assert np.abs(read_image(path) - np.rot90(rgb, -1)[..., ::-1].astype(int)).mean() < 4
    assert_pil_image_matches_path(path)


@pytest.mark.parametrize("bits", [10, 12, 13, 14, 16])
@pytest.mark.parametrize("channels", [[0], [0, 1, 2]])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
def test_bit_depth_is_inferred_for_files_arrays_and_pil_images(
    bits, channels, suffix, rgb, tmp_path
):
    samples, path = rgb[..., channels].astype(np.uint16) << (bits - 8), tmp_path / f"image{suffix}"
    cv2.imwrite(path, samples[..., ::-1])
    assert_close(read_image(path), rgb[..., channels])
    # Pillow rounds 16-bit PPM colour, and truncates it in the other formats.
    assert_close(convert_source(samples), read_image(path), (suffix, bits) == (".pnm", 16))
    assert_pil_image_matches_path(path)


def test_edited_pil_image_is_not_read_again_from_its_file(rgb, tmp_path):
    cv2.imwrite(tmp_path / "image.png", rgb.astype(np.uint16) * 16)
    with Image.open(tmp_path / "image.png") as image:
        image.paste((9, 9, 9), (0, 0, *image.size))
        assert (convert_source(image) == 9).all()


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("f2", 1 / 255, 0),
        ("f4", 1 / 255, 0),
        ("f8", 1, 0),
        ("f4", 1 / 64, -2),
        ("f4", 1 / 64, 0),
        ("f4", 1e-6, 0),
        ("f8", 1e300, -1e302),
        ("i1", 1, -128),
        ("i2", 16, -1024),
        ("i2", 16, 0),
        (">u2", 16, 0),
        ("i4", 1000, -5000),
        ("u4", 2**24, 0),
    ],
)
@pytest.mark.parametrize("photometric", ["minisblack", "rgb"])
def test_sample_formats(dtype, scale, offset, photometric, rgb, tmp_path):
    expected = rgb if photometric == "rgb" else rgb[..., 0]
    samples = (expected.astype(float) * scale + offset).astype(dtype)
    path = tmp_path / "image.tif"
    tifffile.imwrite(path, samples, photometric=photometric)
    assert_close(read_image(path), expected)
    assert np.array_equal(convert_source(samples), read_image(path))


@pytest.mark.parametrize("scale", [np.uint16(16), np.float32(1 / 255)])
@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
def test_compressed_planar_and_rotated_tiffs(scale, planarconfig, rgb, tmp_path):
    samples = (rgb if planarconfig == "contig" else rgb.transpose(2, 0, 1)) * scale
    path = tmp_path / "image.tif"
    options = {"compression": "lzw", "extratags": [(0x0112, "H", 1, 6)]}
    tifffile.imwrite(path, samples, photometric="rgb", planarconfig=planarconfig, **options)
    assert_close(read_image(path), np.rot90(rgb, -1))
    assert Item.from_file(path).size == (32, 48)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 1)])
def test_white_is_zero(dtype, white, rgb, tmp_path):
    samples = ((255 - rgb[..., 0]) * (white / 255)).astype(dtype)
    tifffile.imwrite(tmp_path / "image.tif", samples, photometric="miniswhite")
    assert_close(read_image(tmp_path / "image.tif"), rgb[..., 0])


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("interpolation", [cv2.INTER_CUBIC, cv2.INTER_LANCZOS4])
def test_interpolation_overshoot_is_clipped(white, interpolation, rgb):
    rgb[8:16, 8:24], rgb[8:16, 12:20] = 0, 255
    samples = cv2.resize(rgb * np.float32(white / 255), (90, 70), interpolation=interpolation)
    assert samples.min() < 0 < white < samples.max()
    assert_close(convert_source(samples), samples.clip(0, white) * (255 / white))


def test_rounding_error_above_one_and_non_finite_values(rgb):
    samples = rgb / 255
    samples[0, :2] = [[np.nan], [1.0000002]]
    assert np.array_equal(convert_source(samples), rgb)


def test_bool_array(rgb):
    assert_close(convert_source(rgb[..., 0] > 99), (rgb[..., 0] > 99) * 255, 0)


@pytest.mark.parametrize(("colour", "background"), [("white", 0), ("black", 255), ("red", 255)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_drawing_on_transparency_is_visible(colour, background, mode, tmp_path):
    image, path = Image.new("RGBA", (64, 64)), tmp_path / "image.png"
    ImageDraw.Draw(image).ellipse((8, 8, 56, 56), outline=colour, width=4)
    image.convert(mode).save(path)
    for pixels in (read_image(path), read_image(path, 16), convert_source(np.asarray(image))):
        assert (pixels[0, 0] == background).all()
        assert np.ptp(pixels) > 150
