#!/usr/bin/env python3
"""Roll the demo on real Spark, with two workers on loopback and one task killed on its first try.

Needs pyspark and Java 17. The result must equal that of a plain roll.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHARDS = 6
DATE = "2026-02-10"
SABOTEUR = """#!/bin/sh
# keyroll, but that shard 3 dies with its task on the first try. It notes each task's executor.
case "$*" in *" work "*) echo "$PWD" >> {folder}/executors; sleep 1 ;; esac
case "$*" in *"--shard 3") mkdir {folder}/killed 2> /dev/null && {{
  {keyroll} "$@" & sleep 0.01; kill -KILL $! $PPID $$; }} ;;
esac
exec {keyroll} "$@"
"""


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong: {what}")


def contents(keyroll: Path, repository: Path) -> dict[str, object]:
    """The report, every tier and every output."""
    report = json.loads(repository.with_suffix(".json").read_text())
    found: dict[str, object] = {"report": report | {"workers": None}}
    for entity, counts in report["entities"].items():
        for tier in counts["tiers"]:
            export = [str(keyroll), "-C", str(repository), "export", entity, "--tier", tier]
            found[f"{entity} {tier}"] = subprocess.check_output(export)
    return found | {path.name: path.read_bytes() for path in repository.glob(f"out/{DATE}/*")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyroll", type=Path, default=Path("target/release/keyroll"))
    keyroll = parser.parse_args().keyroll.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain, sharded, saboteur = folder / "plain", folder / "sharded", folder / "keyroll"
        subprocess.check_output([keyroll, "demo", plain])
        shutil.copytree(plain, sharded)
        saboteur.write_text(
            SABOTEUR.format(folder=shlex.quote(name), keyroll=shlex.quote(str(keyroll)))
        )
        saboteur.chmod(0o755)
        flags = ["--date", DATE, "--into", "history", "--view", "premiums"]
        flags += [f"--feed={path.stem}={path}" for path in plain.glob(f"feeds/{DATE}/*")]
        subprocess.check_output([keyroll, "-C", plain, "roll", *flags, f"--report={plain}.json"])

        submit = [str(Path(sys.executable).parent / "spark-submit")]
        submit += ["--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]
        submit += ["--conf", "spark.scheduler.minRegisteredResourcesRatio=1"]
        submit += [str(HERE / "roll.py"), f"--repository={sharded}", f"--shards={SHARDS}"]
        submit += [f"--keyroll={saboteur}", "--", *flags, f"--report={sharded}.json"]
        settings = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        settings["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            submit, cwd=folder, env=os.environ | settings, capture_output=True, timeout=600
        )
        require(done.returncode == 0, f"spark-submit:\n{(done.stdout + done.stderr).decode()}")

        tries = (folder / "executors").read_text().splitlines()
        require((folder / "killed").exists() and len(tries) > SHARDS, "a task was tried again")
        require(len(set(tries)) >= 2, "two executors had tasks")
        expected = contents(keyroll, plain)
        require("premiums.csv" in expected, "the view's output")
        require(contents(keyroll, sharded) == expected, "the tiers, outputs and counts")
        require(not list(sharded.glob("data/plans/*")), "the plan's files are gone")
        print(f"{SHARDS} shards in {len(tries)} tries on {len(set(tries))} executors equal a roll")


if __name__ == "__main__":
    main()
