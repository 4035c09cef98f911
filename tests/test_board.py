import io
import time

import numpy as np
from markdown import markdown
from PIL import Image
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from gym_robust_nav.board import Board
from tests.trainers.small import events, steps_shown


def test_each_step_shows_once_after_many_restarts_though_the_clock_goes_back(tmp_path, monkeypatch):
    for first in range(15):
        monkeypatch.setattr(time, "time", lambda first=first: 1_800_000_000.0 - first // 5)
        with Board(tmp_path, first) as board:
            for step in range(first, first + 3):
                board.scalars({"loss": first}, step)
    assert steps_shown(tmp_path, "loss") == list(range(17))


def test_text_pictures_and_settings_come_back(tmp_path):
    pixels = np.zeros((20, 30, 3), np.uint8)
    pixels[5:, :, 0] = 255
    with Board(tmp_path) as board:
        board.text("words", "# <b>a</b>\n\n[x](y)", 0)
        board.image("picture", pixels, 0)
        board.settings({"rate": 0.5, "on": True, "layout": None})
        board.flush()
        read = events(tmp_path)
    html = markdown(
        read.Tensors("words")[0].tensor_proto.string_val[0].decode()
    )  # as TensorBoard does
    assert html == "<pre><code># &lt;b&gt;a&lt;/b&gt;\n\n[x](y)\n</code></pre>"
    png = read.Tensors("picture")[0].tensor_proto.string_val[-1]
    assert np.array_equal(Image.open(io.BytesIO(png)).convert("RGB"), pixels)
    (content,) = read.PluginTagToContent("hparams").values()
    row = parse_session_start_info_plugin_data(content).hparams
    assert (row["rate"].number_value, row["on"].bool_value) == (0.5, True)
    assert row["layout"].string_value == "None"
