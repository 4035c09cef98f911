"""A suite's table for a paper."""

import math

from gym_robust_nav.robustness.report.comparison import GROUPED, Comparison, Line
from gym_robust_nav.robustness.report.tables import bracket, count, number

_MOST_COLUMNS = 4  # More methods go down the page, with only their totals.
_ESCAPES = {ord(sign): "\\" + sign for sign in "&%$#_{}"} | str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After a line break, these would be its options.
)


def latex_table(table: Comparison) -> str:
    methods, report = list(table.scores), table.report
    facts = {"Seeds": [str(len(table.runs[name])) for name in methods]} if report.methods else {}
    if not all(math.isnan(table.training_steps(name)) for name in methods):
        facts["Training steps"] = [count(table.training_steps(name)) for name in methods]

    def block(lines: list[Line]) -> list[list[str]]:
        return [[_title(line), *(_cell(table, name, line) for name in methods)] for line in lines]

    head, extra = ["", *map(_escape, methods)], [[name, *cells] for name, cells in facts.items()]
    blocks = [[head], block(table.lines), block(table.totals), extra]
    if len(methods) > _MOST_COLUMNS:
        shown = table.lines * (len(table.lines) == 1) + table.totals
        first, *rest = map(list, zip(head, *block(shown), *extra, strict=True))
        blocks = [[first], rest]
    body = "\\midrule\n".join(
        "".join(" & ".join(row) + " \\\\\n" for row in rows) for rows in blocks if rows
    )
    return (
        f"\\begin{{table}}\n\\centering\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n"
        f"\\caption{{{_escape(_caption(table))}}}\\smallskip\n"
        f"\\begin{{tabular}}{{l{'r' * (len(blocks[0][0]) - 1)}}}\n\\toprule\n{body}\\bottomrule\n"
        "\\end{tabular}\n\\end{table}\n"
    )


def _caption(table: Comparison) -> str:
    report, title = table.report, table.axis[0]
    over = "training seeds and " if report.methods else ""
    text = f"{title} in {report.env_id} under the suite {table.suite}, with 95% intervals "
    text += f"over {over}{len(report.seeds):,} episodes a condition."
    return text + f" {GROUPED}" * table.has_groups


def _title(line: Line) -> str:
    return _escape(line.title if line.over else line.title[0].upper() + line.title[1:])


def _cell(table: Comparison, method: str, line: Line) -> str:
    score = table.scores[method].get(line)
    if score is None or math.isnan(score.mean):
        return "--"
    value = number(score.mean, table.label.style).rstrip("%").replace(",", "{,}")
    interval = f" {{\\tiny${bracket(score, table.label.style)}$}}"
    return f"${value}$" + interval * (score.low < score.high)


def _escape(text: str) -> str:
    return text.translate(_ESCAPES)
