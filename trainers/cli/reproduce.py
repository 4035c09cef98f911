"""`robust-nav reproduce`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from trainers.cli.parsing import parse
from trainers.cli.progress import progress_bar
from trainers.cli.sweep import print_findings
from trainers.experiments.experiment import Compute
from trainers.experiments.reproduce import Design, reproduce


@dataclass(frozen=True)
class Options:
    """Draw a paper's figures over several seeds, and judge its claims."""

    paper: tyro.conf.Positional[Literal["gp", "gnp"]]
    """gp is navigation in perturbed worlds; gnp is wall following with a broken sensor."""
    design: tyro.conf.OmitArgPrefixes[Design]
    compute: tyro.conf.OmitArgPrefixes[Compute]
    out: Path | None = None
    """The folder for the runs, figures and tables. By default, runs/reproduce-PAPER-PRESET."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "reproduce", arguments)
    with progress_bar("run") as progress:
        findings = reproduce(options.paper, options.out, options.design, options.compute, progress)
    print_findings(findings)
