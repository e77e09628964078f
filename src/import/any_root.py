"""Accepts any root of the polynomial whose coefficients, lowest power first, are the call's one argument."""

import ast
import sys
from pathlib import Path

TOLERANCE = 0.0

(coefficients,) = ast.literal_eval(Path(sys.argv[1]).read_text())
try:
    x = ast.literal_eval(Path(sys.argv[3]).read_text())
    value = sum(coefficient * float(x) ** power for power, coefficient in enumerate(coefficients))
except (ArithmeticError, SyntaxError, TypeError, ValueError):
    sys.exit(1)
sys.exit(0 if isinstance(x, (int, float)) and abs(value) <= TOLERANCE else 1)
