"""`robust-nav sweep`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from trainers.cli.parsing import parse
from trainers.cli.progress import progress_bar
from trainers.experiments.experiment import Compute
from trainers.experiments.findings import Findings
from trainers.experiments.sweep import sweep


@dataclass(frozen=True)
class Options:
    """Train a grid of settings and seeds. Finished runs are skipped, and broken ones resumed."""

    file: tyro.conf.Positional[Path]
    """The sweep's TOML file."""
    compute: tyro.conf.OmitArgPrefixes[Compute]
    out: Path | None = None
    """The folder for the runs and tables. By default, runs/ and the file's name."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "sweep", arguments)
    with progress_bar("run") as progress:
        findings = sweep(options.file, options.out, options.compute, progress)
    print_findings(findings)


def print_findings(findings: Findings) -> None:
    """Then raises if any run failed."""
    findings.show()
    print(f"  Results: {findings.folder}")
    print(f"  Curves:  tensorboard --logdir {shlex.quote(str(findings.folder))}", flush=True)
    findings.check()
