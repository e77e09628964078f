"""`python -m caseforge` is the program, for installations whose scripts are not on PATH."""

import os
import signal
import sys

from ._errors import Error
from ._program import find_program

if __name__ == "__main__":
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        program = find_program()
        os.execv(program, [program, *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
