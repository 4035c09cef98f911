"""The manual's examples run, its links lead somewhere, and its tables of settings are current.

To rewrite those tables from the dataclasses: python -m tests.test_docs
"""

import dataclasses
import json
import pkgutil
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gym_robust_nav.settings import REQUIRED, describe_range, plain
from trainers.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
FENCE = re.compile(r"^```.*?^```", re.M | re.S)
LINK = re.compile(r'(?:\]\(|src="|href=")(?!\w+:)([^)"#\s]*)#?([^)"\s]*)')
TABLE = re.compile(r"^(<!-- settings: ([\w.]+) -->\n).*?^(<!-- end -->)", re.M | re.S)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def table(settings):
    rows = [("name", "default", "range", "meaning"), ("---",) * 4]
    for field in dataclasses.fields(settings):
        default = "required" if field.default is REQUIRED else f"`{literal(field.default)}`"
        rows.append((f"`{field.name}`", default, describe_range(field), field.metadata["help"]))
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |\n" for row in rows)


def literal(value):
    return str(value) if value is None or isinstance(value, bool) else json.dumps(plain(value))


def with_current_tables(text):
    return TABLE.sub(
        lambda found: found[1] + table(pkgutil.resolve_name(found[2])) + found[3], text
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(read(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r'"generations": \d+', '"generations": 2', read(page))  # Short runs will do.
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))  # tracebacks give the page's lines
        exec(compile(padding + example[1], page, "exec"), namespace)


@pytest.mark.skipif(not shutil.which("gcc"), reason="it needs gcc")
def test_the_tutorials_c_program_reaches_its_target(tmp_path):
    text = read(ROOT / "docs/tutorial-robot.md")
    (tmp_path / "main.c").write_text(re.search(r"^```c\n(.*?)^```", text, re.M | re.S)[1])
    assert main(["export", "ppo-turtlebot3", "--out", str(tmp_path / "robot")]) == 0
    command = re.search("^gcc .*", text, re.M)[0]
    said = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
    assert said.startswith("It arrived")


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(FENCE.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or target.suffix != ".md" or anchor in anchors(target), anchor


@each_page
def test_tables_of_settings_are_current(page):
    text = read(page)
    assert len(TABLE.findall(text)) == len(re.findall("^<!-- settings", text, re.M))
    assert text == with_current_tables(text), "run: python -m tests.test_docs"


if __name__ == "__main__":
    for page in PAGES:
        if (current := with_current_tables(read(page))) != read(page):
            page.write_text(current, encoding="utf-8")
