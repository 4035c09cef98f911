import contextlib
import math

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map
from tests.maps.grids import write
from tests.odd import fuzzing, spoil_text

BOX = "<box><size>2 1 1</size></box>"
POST = "<cylinder><radius>0.25</radius><length>1</length></cylinder>"
MESH = "<mesh><uri>model://chair/seat.dae</uri></mesh>"
QUARTER = math.pi / 2


def pose(x=0, y=0, z=0, roll=0, pitch=0, yaw=0):
    return f"<pose>{x} {y} {z} {roll} {pitch} {yaw}</pose>"


def link(geometry, placed="", inner=""):
    collision = f"<collision name='c'>{inner}<geometry>{geometry}</geometry></collision>"
    visual = f"<visual name='v'><geometry>{MESH}</geometry></visual>"
    return f"<link name='body'>{placed}{collision}{visual}</link>"


def model(name, *parts, static=True):
    return f"<model name='{name}'><static>{static}</static>{''.join(parts)}</model>"


def solid(name, geometry, *place, **options):
    return model(name, pose(*place), link(geometry), **options)


def world(*parts):
    return f"<?xml version='1.0'?>\n<sdf version='1.7'><world>{''.join(parts)}</world></sdf>"


def room(x=0):
    """Inside, 3.9 x 3.9 m."""
    wall = "<box><size>4.1 0.1 1</size></box>"
    places = (
        (x, 2, 0, 0, 0, 0),
        (x, -2, 0, 0, 0, 0),
        *((x + s, 0, 0, 0, 0, QUARTER) for s in (-2, 2)),
    )
    return "".join(solid(f"wall {i}", wall, *place) for i, place in enumerate(places))


@pytest.fixture
def load(tmp_path):
    return lambda *parts, **options: Map.load(write(tmp_path, "a.world", world(*parts)), **options)


def boxes(arena):
    """Each shape's left, bottom, right and top, in Gazebo's coordinates."""
    found = []
    for shape in *arena.walls, *arena.obstacles:
        is_disc = isinstance(shape, Disc)
        points = shape.centre + np.outer([-1, 1], [shape.radius] * 2) if is_disc else shape.points
        found.append(np.round(shapely.multipoints(arena.to_frame(points)).bounds, 6).tolist())
    return found


def test_boxes_and_cylinders_keep_their_places_inside_the_margin(load):
    ground = solid("ground", "<plane><normal>0 0 1</normal></plane>")
    arena = load(ground, solid("a", BOX, -3, 1), solid("b", POST, 2, -4), margin=5)
    assert boxes(arena) == [[-4, 0.5, -2, 1.5], [1.75, -4.25, 2.25, -3.75]]
    assert isinstance(arena.walls[1], Disc)
    assert arena.to_frame([(0, 0), arena.size]).tolist() == [[-9, -9.25], [7.25, 6.5]]


def test_poses_nest(load):
    inner = model("inner", pose(2, 0, yaw=QUARTER), link(BOX, pose(1, 0), pose(0, 3, yaw=QUARTER)))
    # (0, 3) in the link is (1, 3) in the inner model, (-1, 1) in the outer, and (9, -1) in all.
    assert boxes(load(model("outer", pose(10, 0, yaw=QUARTER), inner))) == [[8.5, -2, 9.5, 0]]


@pytest.mark.parametrize(
    "placed",
    [
        "<pose degrees='true'>3 1 0 0 0 90</pose>",
        "<pose rotation_format='quat_xyzw'>3 1 0 0 0 0.7071068 0.7071068</pose>",
        "<pose relative_to='door'>1 -1 0 0 0 0</pose>",
        f"<pose frame=''>\n 3e0\t+1. -0 0 -0 {QUARTER} </pose>",
    ],
)
def test_the_ways_to_write_a_pose(load, placed):
    frames = f"<frame name='hall'>{pose(2)}</frame>"
    frames += f"<frame name='door' attached_to='hall'>{pose(yaw=QUARTER)}</frame>"
    assert boxes(load(frames, model("a", placed, link(BOX)))) == [[2.5, 0, 3.5, 2]]


def test_the_state_overrides_the_models(load):
    state = (
        f"<state><model name='a'>{pose(5, 5)}<scale>2 1 1</scale></model>"
        f"<model name='b'>{pose(7, 7)}<link name='body'>{pose(-5, 0)}</link></model>"
        "<deletions><name>c</name></deletions></state>"
    )
    parts = model("a", pose(1, 1), link(BOX, pose(0, 1))), solid("b", BOX), solid("c", BOX)
    assert boxes(load(*parts, state)) == [[3, 5.5, 7, 6.5], [-6, -0.5, -4, 0.5]]


def test_only_what_is_at_a_robots_height_blocks(load):
    slab, lintel = solid("slab", BOX, 0, 0, -0.49), solid("lintel", BOX, 0, 0, 2.5)
    log = solid("log", POST, 5, 0, 0.25, 0, QUARTER)
    ball = solid("ball", "<sphere><radius>0.5</radius></sphere>", 0, 5, 0.7)
    leaning = solid("leaning", "<box><size>1 1 1</size></box>", 9, 0, 0.5**0.5, 0, math.pi / 4)
    expected = [[4.5, -0.25, 5.5, 0.25], [-0.4, 4.6, 0.4, 5.4], [8.6, -0.5, 9.4, 0.5]]
    assert boxes(load(slab, lintel, log, ball, leaning)) == expected


def test_a_loose_model_of_one_shape_is_an_obstacle(load):
    cart = model("cart", link(BOX), model("load", pose(0, 3), link(POST), static=False), static=0)
    parts = cart, solid("crate", BOX, 5, static="false"), solid("post", POST, -5)
    arena = load(*parts)
    assert arena.to_frame(arena.obstacle_positions) == pytest.approx(np.array([[5, 0]]))
    assert load(*parts, movable=False).obstacles == ()


@pytest.mark.parametrize("folder", ["worlds", "worlds/models", "models", "elsewhere/shelf"])
def test_includes_are_found_and_placed(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("GAZEBO_MODEL_PATH", str(tmp_path / "elsewhere/shelf"))
    (desk := tmp_path / folder / "desk").mkdir(parents=True)
    (tmp_path / "worlds").mkdir(exist_ok=True)
    write(desk, "model.config", "<model><sdf version='1.6'>desk.sdf</sdf></model>")
    write(desk, "desk.sdf", f"<sdf>{solid('desk', BOX, 1, 1, static=False)}</sdf>")
    text = world(
        "<include><uri>model://sun</uri></include>",
        "<include><uri>https://fuel.example/1.0/models/Ground Plane</uri></include>",
        f"<include><uri>model://desk</uri><name>b</name><static>1</static>{pose(5)}</include>",
        "<include><uri>model://desk</uri></include>",
    )
    arena = Map.load(write(tmp_path / "worlds", "a.sdf", text))
    assert (boxes(arena), len(arena.walls)) == ([[4, -0.5, 6, 0.5], [0, 0.5, 2, 1.5]], 1)
    assert boxes(Map.load(desk / "desk.sdf")) == [[0, 0.5, 2, 1.5]]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (model("b", solid("chair", MESH)), "'b::chair'.*<mesh> 'model://chair/seat.dae'"),
        ("<include><uri>model://sofa</uri></include>", "'model://sofa' is not found"),
        ("<include><uri>a.world</uri></include>", "includes itself"),
        (solid("b", "<plane><normal>1 0 0</normal></plane>"), "'b'.*<plane>"),
        ("<population name='cans'/>", "'cans'.*<population>"),
        (solid("b", BOX, "0,5"), "'b'.*<pose> must be a number, not '0,5'"),
        (solid("b", BOX.replace("2 1 1", "2 1")), "'b'.*<size> must hold 3 numbers"),
        (solid("b", BOX.replace("2", "-2")), "above 0"),
        (model("b", "<pose relative_to='b'/>"), "relative to 'b'"),
        (solid("b", BOX, static="ture"), "<static> must be true or false"),
        ("<xacro:wall x='1'/>", "xacro"),
        ("<model>", "not valid"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_named(load, part, cause):
    with pytest.raises(ValueError, match=rf"a\.world: .*{cause}"):
        load(solid("a", BOX), part)


def test_models_can_be_left_out_by_name(load):
    parts = solid("a", BOX), solid("chair", MESH), "<include><uri>model://sofa</uri></include>"
    assert len(load(*parts, skip=["chair", "sofa"]).walls) == 1
    with pytest.raises(ValueError, match="did you mean 'chair'"):
        load(*parts, skip=["chiar", "sofa"])


def test_worlds_as_people_save_them(tmp_path, load):
    text = world("<gz:extra/><!-- été -->", solid("a", BOX))
    for saved in "\n  " + text, "\ufeff" + text.replace("\n", "\r\n"), text.encode("utf-16"):
        assert Map.load(write(tmp_path, "b.WORLD", saved)) == load(solid("a", BOX))


def test_the_border_is_behind_the_walls_or_else_far_out(load):
    assert load(room()).size == pytest.approx((4.1, 4.1))
    assert load(room(), margin=1).size == pytest.approx((6.1, 6.1))
    assert load(solid("a", BOX)).size == (22, 21)


def test_a_world_works_in_each_task(tmp_path):
    path = write(tmp_path, "a.world", world(room(x=7), solid("post", POST, 7)))
    for env_id in NAVIGATION, KHEPERA:
        env = gym.make(env_id, map=path).unwrapped
        for seed in range(10):
            env.reset(seed=seed)
            assert np.abs(env.world.to_frame(env.pose)[:2] - (7, 0)).max() < 1.95
    assert env.world.size == pytest.approx((4_100, 4_100))


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [(NAVIGATION, {}), (NAVIGATION, {"scale": 50, "start": (550, 600)}), (KHEPERA, {})],
)
def test_nothing_starts_or_ends_far_out_in_an_open_worlds_margin(tmp_path, env_id, settings):
    path = write(tmp_path, "a.world", world(solid("a", POST, -2, -2), solid("b", POST, 2, 2)))
    env = gym.make(env_id, map=path, **settings).unwrapped
    for seed in range(10):
        env.reset(seed=seed)
        places = [env.pose[:2], env.world.target or env.pose[:2]]
        assert np.abs(env.world.to_frame(places)).max() < 3.35
    assert Map.from_dict(env.world.to_dict()) == env.world


@fuzzing
@given(st.data())
def test_an_edited_world_gives_a_sound_map_or_a_value_error(load, data):
    ball = solid("ball", "<sphere><radius>0.3</radius></sphere>", 0, 2, static=False)
    text = solid("box", BOX, 1, 0, 0, 0.2) + solid("post", POST, 3) + ball
    with contextlib.suppress(ValueError):
        arena = load(spoil_text(text, data))
        assert Map.from_dict(arena.to_dict()) == arena


def test_a_number_that_would_overflow_is_refused(load):
    with pytest.raises(ValueError, match="<radius> must be within"):
        load(solid("ball", "<sphere><radius>1e308</radius></sphere>"))
