"""The `keyroll` command."""

import signal
import sys

from keyroll import _native


def main() -> int:
    # Python's own handler would wait until the command has finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["keyroll", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
