import gzip
import struct
import unicodedata

import numpy as np
import pytest
from PIL import Image

import tcore
import tdata

PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


def idx(array, code=0x08):
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.mark.parametrize(("dtype", "code"), [("u1", 8), ("i2", 11), ("f4", 13), ("f8", 14)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_is_read_whether_or_not_it_is_gzipped(tmp_path, dtype, code, pack):
    (tmp_path / "file").write_bytes(pack(idx(PIXELS.astype(dtype), code)))
    found = tdata.read_idx(tmp_path / "file").numpy()
    np.testing.assert_array_equal(found, PIXELS.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"", "not an IDX file"),
        (b"<html>404", "not an IDX file.*<html>"),
        (idx(PIXELS)[:9], "header"),
        (idx(PIXELS)[:-1], "needs 24 bytes.*23"),
        (idx(PIXELS) + b"\0", "needs 24 bytes.*25"),
        (gzip.compress(idx(PIXELS))[:-9], "damaged gzip"),
    ],
    ids=range(6),
)
def test_a_damaged_idx_file_is_named(tmp_path, data, text):
    (tmp_path / "broken").write_bytes(data)
    with pytest.raises(ValueError, match=f"broken.*{text}"):
        tdata.read_idx(tmp_path / "broken")


@pytest.mark.parametrize(
    "name", ["t10k-{}-idx{}-ubyte.gz", "T10K-{}.idx{}-ubyte", "e-test-{}-idx{}-ubyte"]
)
def test_idx_dataset_finds_its_files(tmp_path, name):
    (tmp_path / name.format("images", 3)).write_bytes(idx(PIXELS))
    (tmp_path / name.format("labels", 1)).write_bytes(idx(np.uint8([7, 9])))
    image, label = tdata.IdxDataset(tmp_path, train=False)[1]
    np.testing.assert_allclose(image.numpy(), PIXELS[1:] / 255, rtol=1e-6)
    assert label == 9
    with pytest.raises(FileNotFoundError, match="train-images-idx3-ubyte"):
        tdata.IdxDataset(tmp_path)
    (tmp_path / name.format("labels", 1)).write_bytes(idx(np.uint8([7])))
    with pytest.raises(ValueError, match="one label for each"):
        tdata.IdxDataset(tmp_path, train=False)


def save(root, name, image, **options):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(root / name, **options)


def palette():
    image = Image.new("P", (4, 4), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    return image


@pytest.mark.parametrize(
    ("name", "image", "options", "colour"),
    [
        ("grey.PNG", Image.new("L", (4, 4), 80), {}, (80, 80, 80)),
        ("bits.bmp", Image.new("1", (4, 4), 1), {}, (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 257 * 80), {}, (80, 80, 80)),
        ("palette.gif", palette(), {}, (10, 20, 30)),
        ("clear.png", palette(), {"transparency": 1}, (255, 255, 255)),
        ("alpha.png", Image.new("RGBA", (4, 4), (0, 0, 255, 51)), {}, (204, 204, 255)),
        ("veil.png", Image.new("LA", (4, 4), (0, 51)), {}, (204, 204, 204)),
        ("print.JPG", Image.new("CMYK", (4, 4), (255, 0, 0, 0)), {}, (0, 255, 255)),
    ],
)
def test_every_kind_of_image_becomes_rgb(tmp_path, name, image, options, colour):
    save(tmp_path, f"class/{name}", image, **options)
    pixels, _ = tdata.ImageFolder(tmp_path)[0]
    assert pixels.shape == (3, 4, 4) and pixels.is_contiguous()
    assert tuple((pixels[:, 2, 2] * 255).round().tolist()) == colour


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    save(tmp_path, "class/photo.png", Image.fromarray(PIXELS[0]), exif=exif)
    pixels, _ = tdata.ImageFolder(tmp_path)[0]
    np.testing.assert_array_equal((pixels[0] * 255).round(), np.rot90(PIXELS[0], -1))


def test_hidden_and_stray_files_are_passed_over(tmp_path):
    cafe = unicodedata.normalize("NFD", "café")
    kept = [f"{cafe}/b.JPEG", f"{cafe}/more/a.png", "猫/猫.png"]
    for name in [*kept, "cover.png", ".cache/a.png", "__MACOSX/a.png", "猫/._猫.png"]:
        save(tmp_path, name, Image.new("L", (1, 1)))
    (tmp_path / "猫/Thumbs.db").touch()
    (tmp_path / "猫/loop").symlink_to(tmp_path / "猫")
    (tmp_path / "empty").mkdir()
    dataset = tdata.ImageFolder(tmp_path)
    assert (dataset.classes, dataset.targets) == (["café", "empty", "猫"], [0, 0, 2])
    assert [path for path, _ in dataset.samples] == [str(tmp_path / name) for name in kept]


def test_images_are_resized_cropped_flipped_and_normalised(tmp_path):
    save(tmp_path, "class/a.png", Image.fromarray(PIXELS[0]))

    def load(**options):
        return tdata.ImageFolder(tmp_path, **options)[0][0]

    assert load(resize=6).shape == (3, 6, 8) and load(resize=(2, 5)).shape == (3, 2, 5)
    expected = (PIXELS[0, 1:2, 1:3] / 255 - np.reshape([0, 0.5, 1], (3, 1, 1))) / 2
    np.testing.assert_allclose(load(crop=(1, 2), mean=[0, 0.5, 1], std=2), expected, rtol=1e-6)
    tcore.manual_seed(0)
    crops = [load(crop=3, random_crop=True, random_flip=True) for _ in range(40)]
    rows = {tuple((crop[0, 0] * 255).round().tolist()) for crop in crops}
    assert rows == {(0, 1, 2), (1, 2, 3), (2, 1, 0), (3, 2, 1)}
    with pytest.raises(ValueError, match=r"cannot crop.*a\.png"):
        load(crop=4)
    for bad in ({"resize": 0}, {"crop": (1, 2, 3)}, {"std": 0}, {"mean": [0, 0]}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            load(**bad)


@pytest.mark.parametrize("length", [0, 20, 200])
def test_a_damaged_image_is_named(tmp_path, length):
    noise = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    save(tmp_path, "class/cut.png", Image.fromarray(noise))
    path = tmp_path / "class/cut.png"
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(OSError, match=r"cut\.png"):
        list(tdata.DataLoader(tdata.ImageFolder(tmp_path), num_workers=1))


def test_images_outside_class_folders_are_explained(tmp_path):
    save(tmp_path, "a.png", Image.new("L", (1, 1)))
    with pytest.raises(FileNotFoundError, match="a folder of its own"):
        tdata.ImageFolder(tmp_path)
