import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gym_robust_nav.maps import Map
from tests.maps.grids import ROS, ROWS, cells, image, movingai, write

BLOCKED = cells()
YAML = ROS.format(image="lab.pgm")
JSON = json.dumps(Map((12, 7), start=(1, 2)).to_dict(), indent=1)


def blocked_in(path):
    return Map.load(path, scale=1).occupancy()


def encoded(picture, kind):
    file = io.BytesIO()
    picture.save(file, kind)
    return file.getvalue()


def on_transparent_black():
    pixels = np.zeros((*BLOCKED.shape, 4), np.uint8)
    pixels[..., 3] = 255 * BLOCKED[::-1]
    return Image.fromarray(pixels)


def with_palette():
    picture = image(BLOCKED, wall=1, floor=0)
    picture.putpalette([250, 250, 240, 20, 30, 90])
    return picture


def with_16_bits():
    return Image.fromarray(np.where(BLOCKED[::-1], 5_000, 60_000).astype(np.uint16))


def test_y_is_up_and_scale_is_units_a_cell(tmp_path):
    arena = Map.load(write(tmp_path, "two.map", movingai(["@..", "..."])), scale=2)
    assert arena.size == (6, 4)
    assert np.argwhere(arena.occupancy()).tolist() == [[2, 0], [2, 1], [3, 0], [3, 1]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("grey.pgm", image(BLOCKED)),
        ("bits.pbm", image(BLOCKED, floor=255).convert("1")),
        ("text.pbm", "P1\n12 7\n" + " ".join(map(str, BLOCKED[::-1].astype(int).flat))),
        ("shallow.pgm", b"P5 12 7 15\n" + image(BLOCKED, 2, 14).tobytes()),
        ("deep.pgm", with_16_bits()),
        ("grey.png", image(BLOCKED, 127, 128)),
        ("palette.png", with_palette()),
        ("rgba.png", image(BLOCKED).convert("RGBA")),
        ("sketch.png", on_transparent_black()),
        ("deep.png", with_16_bits()),
        ("Plan du café.PNG", image(BLOCKED)),
        ("paint.bmp", image(BLOCKED).convert("RGB")),
        ("photo.jpg", image(BLOCKED)),
        ("plain.map", movingai()),
        ("crlf.map", movingai().replace("\n", "\r\n")),
        ("marked.map", "\ufeff" + movingai()),
        ("loose.MAP", movingai().replace("height ", "Height\t0").replace("\n", "  \n") + "\n\n"),
        ("untyped.map", movingai().removeprefix("type octile\n")),
        ("swapped.map", movingai().replace("height 7\nwidth 12", "\nwidth 12\nheight 7")),
        ("scan.pgm", image(BLOCKED, wall=205)),
        ("unended.map", movingai().rstrip()),
        ("terrain.map", movingai([row.replace("@@", "OW").replace("...", "GS.") for row in ROWS])),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_format_gives_the_same_walls(tmp_path, name, content):
    assert np.array_equal(blocked_in(write(tmp_path, name, content)), BLOCKED)


def test_a_photo_is_read_the_way_up_that_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    image(BLOCKED).rotate(180).save(tmp_path / "photo.jpg", exif=exif)
    assert np.array_equal(blocked_in(tmp_path / "photo.jpg"), BLOCKED)


@pytest.mark.parametrize("negate", [0, 1])
@pytest.mark.parametrize(("free_thresh", "grey_200_blocks"), [(0.196, True), (0.25, False)])
def test_ros_unknown_blocks_whatever_the_threshold(tmp_path, negate, free_thresh, grey_200_blocks):
    greys = np.array([0, 205, 254, 200], np.uint8)
    pixels = (255 - greys if negate else greys).tobytes()
    write(tmp_path, "lab.pgm", b"P5\n# CREATOR: a comment\n4 1\n255\n" + pixels)
    text = YAML.replace("0.196", str(free_thresh)).replace("negate: 0", f"negate: {negate}")
    blocked = blocked_in(write(tmp_path, "lab.yaml", text))
    assert blocked.tolist() == [[True, True, False, grey_200_blocks]]


@pytest.mark.parametrize("negate", [0, 1])
def test_ros_raw_mode_holds_percentages_and_ignores_negate(tmp_path, negate):
    write(tmp_path, "lab.pgm", b"P5 4 1 255\n" + bytes([0, 10, 100, 255]))
    text = YAML.replace("negate: 0", f"negate: {negate}") + "mode: raw\n"
    assert blocked_in(write(tmp_path, "lab.yaml", text)).tolist() == [[False, False, True, True]]


@pytest.mark.parametrize("mode", ["trinary", "scale"])
def test_a_ros_pixel_that_is_not_quite_opaque_is_unknown(tmp_path, mode):
    pixels = np.full((1, 4, 4), 255, np.uint8)
    pixels[0, :, 3] = 255, 254, 220, 0
    write(tmp_path, "lab.png", Image.fromarray(pixels))
    path = write(tmp_path, "lab.yaml", ROS.format(image="lab.png") + f"mode: {mode}\n")
    assert blocked_in(path).tolist() == [[False, True, True, True]]


@pytest.mark.parametrize("name", ["lab.yaml", "floor-2.YML"])
def test_an_image_is_read_through_the_yaml_file_that_names_it(tmp_path, name):
    path = write(tmp_path, "lab.pgm", image(BLOCKED, wall=180))
    write(tmp_path, "lab.yml", "image: lab.pgm\nauthor: not a ROS map\n")
    write(tmp_path, "another.yaml", ROS.format(image="another.pgm"))
    assert not blocked_in(path).any()
    described = Map.load(write(tmp_path, name, YAML))
    assert Map.load(path) == described
    assert np.array_equal(described.occupancy(), BLOCKED)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    Map((12, 7)).save("~/lab.json")
    assert Map.load("~/lab.json") == Map.load(tmp_path / "lab.json") == Map((12, 7))


@pytest.mark.parametrize(
    "text",
    [
        YAML,
        "\ufeff" + YAML.replace("\n", "\r\n"),
        YAML.encode("utf-16"),
        YAML.replace("0.05", "5e-2").replace("0.196", "+.196").replace("0.0]", "-0]"),
        YAML.replace("negate: 0", "negate: False") + "mode: Trinary  # née\n",
        YAML.replace("negate: 0", "negate: no"),
        *(YAML.replace("0.0]", f"{yaw}]") for yaw in ("3.14", "-nan", ".NaN")),
        ROS.format(image="/elsewhere/maps/lab.pgm"),
        ROS.format(image=r"C:\maps\lab.pgm"),
    ],
)
def test_ros_files_as_people_save_them(tmp_path, text):
    folder = tmp_path / "salle d'été"
    folder.mkdir()
    write(folder, "lab.pgm", image(BLOCKED))
    assert np.array_equal(blocked_in(write(folder, "lab.YML", text)), BLOCKED)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + JSON.replace("\n", "\r\n"), JSON.encode("utf-16"), JSON.replace("12.0", "1.2E1")],
)
def test_json_as_people_save_it(tmp_path, text):
    assert Map.load(write(tmp_path, "lab.JSON", text)) == Map((12, 7), start=(1, 2))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"empty{suffix}", "", "is empty") for suffix in (".json", ".yaml", ".png", ".map")),
        ("cut.json", JSON[:30], "cut off"),
        ("cut.map", movingai()[:-13], "6 rows"),
        ("cut.pgm", encoded(image(BLOCKED), "PPM")[:-9], "cut off"),
        ("cut.png", encoded(image(BLOCKED), "PNG")[:-30], "cut off"),
        ("cut.yaml", YAML[:-20], "free_thresh"),
        ("ragged.map", movingai().replace(ROWS[2], ROWS[2][1:]), "line 7 has 11 cells"),
        ("odd.map", movingai().replace("T", "?"), r"line 8 has '\?'"),
        ("headless.map", "\n".join(ROWS), "begins with the lines"),
        ("huge.map", movingai().replace("width 12", "width 99999999"), "67,108,864"),
        ("huge.pgm", "P5 9000 9000 255\n", "67,108,864"),
        ("vast.pgm", "P5 90000 90000 255\n", "67,108,864"),
        ("huge.yaml", YAML + "#" * 20_000, "limit is 20,000"),
        ("noisy.png", image(np.indices((800, 800)).sum(axis=0) % 2 == 0), "corners"),
        ("black.png", image(np.ones((3, 3), bool)), "every cell"),
        ("text.png", "not a picture", "not an image"),
        ("plan.dxf", "0", r"ends in \.json"),
        ("deep.json", "[" * 100_000, "nested"),
        ("quoted.json", JSON.replace(": 1,", ': "1",'), "no known version: '1'"),
        ("long.map", movingai(["." * 1_000_001]), "another scale"),
        ("twice.json", JSON.replace('"obstacles"', '"walls"'), "twice"),
        ("newer.json", '{"version": 3}', "upgrade"),
        ("nowhere.yaml", YAML.replace("-1.5", "nan"), "origin must be a number"),
        ("comma.yaml", YAML.replace("0.196", "0,196"), "free_thresh must be a number"),
        ("lost.yaml", ROS.format(image="gone.pgm"), r"gone\.pgm"),
        ("broken.yaml", "image: [", "not valid YAML"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    path = write(tmp_path, name, content)
    with pytest.raises(ValueError, match=cause) as error:
        Map.load(path)
    assert str(error.value).startswith(f"{path}: ")
    assert "\n" not in str(error.value)


SAMPLES = {
    "lab.json": JSON.encode(),
    "lab.yaml": YAML.encode(),
    "lab.map": movingai().encode(),
    "lab.png": encoded(with_palette(), "PNG"),
    "other.pgm": encoded(image(BLOCKED), "PPM"),
}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(list(SAMPLES)), st.integers(0, 130), st.integers(0, 4), st.binary(max_size=4)
)
def test_a_damaged_file_gives_a_sound_map_or_a_value_error(tmp_path_factory, name, at, cut, new):
    folder = tmp_path_factory.getbasetemp()
    write(folder, "lab.pgm", image(BLOCKED))
    path, arena = write(folder, name, SAMPLES[name][:at] + new + SAMPLES[name][at + cut :]), None
    with contextlib.suppress(ValueError):
        arena = Map.load(path)
    assert arena is None or Map.from_dict(arena.to_dict()) == arena
