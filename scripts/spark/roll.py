"""Run one keyroll roll on a Spark cluster: plan here, a task for each shard, and commit here.

    spark-submit roll.py --repository DIR --shards N -- --date D --feed NAME=FILE ...

Every host must see DIR, and the keyroll binary, at the same path. It exits with keyroll's code.
"""

import argparse
import shlex
import subprocess
import sys
import uuid
from pathlib import Path

from pyspark import SparkConf, SparkContext

COMMITTED_CODES = (0, 4)
BAD_DATA = 8
FINAL_CODES = (BAD_DATA, 12)
"""Bad data and refusals would only happen again. Any other failure is Spark's to retry."""
SYSTEM_FAILED = 16


def work(keyroll: list[str], plan: str, shard: int) -> tuple[int, str]:
    """One task. It may run any number of times, even at once."""
    command = [*keyroll, "work", plan, "--shard", str(shard)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode not in (0, *FINAL_CODES):
        raise RuntimeError(f"shard {shard} ended with {done.returncode}: {done.stderr}")
    return done.returncode, done.stderr


def work_all(keyroll: list[str], plan: str, shards: int) -> int:
    """Return the exit code of the first shard that failed, or 0."""
    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "keyroll")) as spark:
        tasks = spark.parallelize(range(shards), shards)
        try:
            results = tasks.map(lambda shard: work(keyroll, plan, shard)).collect()
        except Exception as error:
            results = [(SYSTEM_FAILED, f"error: Spark gave up: {error}\n")]
    code, message = next((result for result in results if result[0] != 0), (0, ""))
    sys.stderr.write(message)
    return code


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--repository", type=Path, required=True)
    parser.add_argument("--shards", type=int, required=True)
    parser.add_argument("--keyroll", default="keyroll", help="the binary")
    parser.add_argument("--threads", type=int, help="for each task; match spark.task.cpus")
    parser.add_argument("flags", nargs="+", help="those of `keyroll roll`, after --")
    options = parser.parse_args()
    repository = options.repository.absolute()
    binary = str(Path(options.keyroll).absolute()) if "/" in options.keyroll else options.keyroll
    keyroll = [binary, "-C", str(repository)]
    plan = repository / f"roll-{uuid.uuid4().hex[:12]}.plan"
    shards = ["--shards", str(options.shards), "-o", str(plan)]
    if code := subprocess.call([*keyroll, "plan", *options.flags, *shards]):
        return code
    threads = ["--threads", str(options.threads)] if options.threads else []
    code = work_all([*keyroll, *threads], str(plan), options.shards)
    is_hopeless = code in FINAL_CODES
    if not is_hopeless:
        # If Spark gave up, `commit` names the missing shards, and tells the log and `notify`.
        committed = subprocess.call([*keyroll, "commit", str(plan)])
        is_hopeless = committed == BAD_DATA
        code = committed if committed in COMMITTED_CODES else code or committed
    if is_hopeless:
        subprocess.call([*keyroll, "discard", str(plan)], stdout=sys.stderr)
    if is_hopeless or code in COMMITTED_CODES:
        plan.unlink()
    else:
        command = shlex.join([*keyroll, "commit", str(plan)])
        sys.stderr.write(f"note: the finished shards are kept; to go on, run {command}\n")
    return code


if __name__ == "__main__":
    sys.exit(main())
