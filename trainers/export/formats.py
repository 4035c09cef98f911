"""The files of an exported champion, by their names."""

import re
import textwrap

from gym_robust_nav.task import TASKS
from trainers.champion import Champion

_RESET = "void controller_reset(controller_state *state, uint64_t seed)"
_ACT = (
    "void controller_act(controller_state *state, const float *observation, float reward, "
    "float *action)"
)
_HEADER = """{comment}
#ifndef CONTROLLER_H
#define CONTROLLER_H

#include <stdint.h>

#define CONTROLLER_OBSERVATIONS {observations}
#define CONTROLLER_ACTIONS {actions}

typedef struct {{
{state}
}} controller_state;

#ifdef __cplusplus
extern "C" {{
#endif

{reset};
{act};

#ifdef __cplusplus
}}
#endif

#endif
"""
_SOURCE = """/* Written by robust-nav export. See controller.h. */
#include "controller.h"

#include <math.h>

{definitions}

{reset_head} {{
{reset}
}}

{act_head} {{
{act}
}}
"""
_CALLS = (
    "Call controller_reset as each episode begins, and then controller_act once a step. `reward` "
    "is the last step's, and 0 in the first. A Discrete action is its index, as a float."
)
# Within a comment, C gives a meaning only to these pairs of characters.
_INSIDE_PAIRS = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def c_files(champion: Champion, learning: bool, exploring: bool | None) -> dict[str, bytes]:
    source = champion.controller.c_source(learning, exploring)
    header = _HEADER.format(
        comment=_comment(_describe(champion, f"{_CALLS} {source.note}")),
        observations=source.observations,
        actions=source.actions,
        state=_body(source.state),
        reset=_RESET,
        act=_ACT,
    )
    code = _SOURCE.format(
        definitions=source.definitions.strip(),
        reset_head=_RESET,
        reset=_body(source.reset),
        act_head=_ACT,
        act=_body(source.act),
    )
    return {"controller.h": header.encode(), "controller.c": code.encode()}


def onnx_files(champion: Champion, learning: bool, exploring: bool | None) -> dict[str, bytes]:
    model = champion.controller.onnx_model(exploring)
    model.doc_string = "\n\n".join(_describe(champion, model.doc_string))
    return {"controller.onnx": model.SerializeToString()}


def _describe(champion: Champion, usage: str) -> list[str]:
    """Paragraphs that tell someone how to wire it to a robot."""
    where = champion.env_id or "a user's own env"
    origin = (
        f"A controller from gym-robust-nav, trained by {champion.algorithm.upper()} on {where}. "
        f"Its held-out score in simulation: {champion.describe_scores()}."
    )
    values = {"observation, action": "They are exactly as that env gives and takes them."}
    if champion.env_id in TASKS:
        values = TASKS[str(champion.env_id)].from_dict(champion.env_settings).legend()
    return [origin, *champion.cautions(), usage, *(f"{k}: {v}" for k, v in values.items())]


def _comment(paragraphs: list[str]) -> str:
    """Whatever the text holds, it cannot end the comment."""
    plain = (
        re.sub(r"[^ -~]", " ", text.encode("ascii", "replace").decode()) for text in paragraphs
    )
    wrapped = (textwrap.fill(_INSIDE_PAIRS.sub(" ", text), 96) for text in plain)
    lines = "\n\n".join(wrapped).splitlines()
    return "\n".join(["/*", *(f" * {line}".rstrip() for line in lines), " */"])


def _body(code: str) -> str:
    return textwrap.indent(textwrap.dedent(code).strip(), "    ")
