import io
import time

import numpy as np
import pytest
from markdown import markdown
from PIL import Image
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from werkzeug.test import Client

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


@pytest.mark.filterwarnings("ignore:html5lib's sanitizer")  # TensorBoard's own import warns
def test_hparams_sort_by_a_setting_that_is_none_in_one_run(tmp_path):
    from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin

    for layout in 3, None, 0:
        with Board(tmp_path / str(layout)) as board:
            board.settings({"seed": 0, "layout": layout})
    runs = EventMultiplexer().AddRunsFromDirectory(str(tmp_path)).Reload()
    plugin = HParamsPlugin(TBContext(data_provider=MultiplexerDataProvider(runs, str(tmp_path))))
    query = {
        "colParams": [{"hparam": "layout", "order": "ORDER_ASC"}],
        "allowedStatuses": ["STATUS_UNKNOWN"],
        "sliceSize": 9,
    }
    rows = Client(plugin.list_session_groups_route).post(json=query).json["sessionGroups"]
    assert [row["hparams"].get("layout") for row in rows] == [0, 3, None]
