"""Grades answers to a caseforge dataset, and runs caseforge's commands.

with caseforge.Scorer("out/dataset") as scorer:
    print(scorer.grade("TOLL-1", reply).passed)
"""

from ._commands import audit, build, score
from ._errors import Error, UnscorableError
from ._scorer import Result, Scorer

__all__ = ["Error", "Result", "Scorer", "UnscorableError", "audit", "build", "score"]

# Tracebacks and pickles then hold the public names, and the private modules are free to move.
for _class in (Error, Result, Scorer, UnscorableError):
    _class.__module__ = __name__
