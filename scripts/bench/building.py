"""Building keyroll as its users do, and the generator without compiling keyroll again."""

import json
import subprocess
from pathlib import Path

from harness import HERE, PROJECT

CARGO_BUILD = ["cargo", "build", "--release", "--locked", "--target-dir", "target"]
RELEASE = PROJECT / "target" / "release"


def build_keyroll() -> Path:
    subprocess.run(CARGO_BUILD, cwd=PROJECT, check=True)
    return RELEASE / "keyroll"


def build_generator() -> Path:
    """Cargo would build keyroll and the dev-dependencies for an example, so this calls rustc."""
    cargo = [*CARGO_BUILD, "--package", "fastrand", "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(cargo, cwd=PROJECT).splitlines())
    files = [file for message in messages for file in message.get("filenames", [])]
    fastrand = next(file for file in files if Path(file).match("libfastrand*.rlib"))
    rustc = ["rustc", "--edition", "2024", "-O", "--extern", f"fastrand={fastrand}"]
    generator = RELEASE / "generate"
    subprocess.run([*rustc, HERE / "generate/main.rs", "-o", generator], cwd=PROJECT, check=True)
    return generator
