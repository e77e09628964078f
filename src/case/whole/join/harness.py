def _harness() -> object:
    """Turns assertions into the checks of a report."""
    # Bound here, because the code above may use these names for its own ends.
    import json
    import sys
    from builtins import (  # noqa: UP029
        AssertionError,
        Exception,
        ImportError,
        MemoryError,
        SystemExit,
        all,
        bool,
        dict,
        float,
        frozenset,
        hex,
        id,
        int,
        isinstance,
        len,
        list,
        object,
        print,
        repr,
        set,
        sorted,
        str,
        tuple,
        type,
        vars,
    )

    observations: list[dict[str, object]] = []

    def text(value: object, path: tuple[int, ...] = ()) -> str:
        """As `repr`, but the same on every run."""
        if id(value) in path or len(path) > 50:
            return "..."
        path += (id(value),)
        if isinstance(value, int) and value.bit_length() > 14000:
            return hex(value)
        if isinstance(value, (set, frozenset)) and value:
            return "{" + ", ".join(sorted(text(item, path) for item in value)) + "}"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{text(key, path)}: {text(item, path)}" for key, item in value.items()) + "}"
        if isinstance(value, (list, tuple)):
            items = ", ".join(text(item, path) for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        try:
            shown = repr(value)
            if isinstance(value, str) or " at 0x" not in shown:
                return shown
            fields = ", ".join(f"{key}={text(item, path)}" for key, item in vars(value).items())
            return f"{type(value).__name__}({fields})"
        except Exception:
            return f"<{type(value).__name__}>"

    def plain(value: object, path: tuple[int, ...] = ()) -> object:
        """A copy that JSON can hold; what it cannot becomes text."""
        if value is None or isinstance(value, (str, float)) or isinstance(value, int) and value.bit_length() <= 14000:
            return value
        if id(value) not in path and len(path) <= 50:
            if isinstance(value, (list, tuple)):
                return [plain(item, (*path, id(value))) for item in value]
            if isinstance(value, dict) and all(isinstance(key, str) for key in value):
                return {key: plain(item, (*path, id(value))) for key, item in value.items()}
        return text(value, path)

    def observe(label: str, actual: object, expected: object, passed: bool) -> dict[str, object]:
        shown = [plain(actual), plain(expected)]
        if not passed and shown[0] == shown[1]:
            shown = [text(actual), text(expected)]
        shown = [it if len(json.dumps(it)) <= 10000 else json.dumps(it)[:10000] + "..." for it in shown]
        return {"check": label, "actual": shown[0], "expected": shown[1], "passed": passed}

    class Failure(AssertionError):
        observation: dict[str, object]

    class Check:
        """One assertion. Only a strict one raises, for tests that may catch its failure."""

        def __init__(self, label: str, strict: bool = False) -> None:
            self.label, self.strict = label, strict
            self.values: tuple[object, object] = (None, None)

        def actual(self, value: object) -> object:
            self.values = (value, True)
            return value

        def expected(self, value: object) -> object:
            self.values = (self.values[0], value)
            return value

        def holds(self, result: object) -> None:
            observation = observe(self.label, *self.values, bool(result))
            if self.strict and not observation["passed"]:
                failure = Failure(self.label)
                failure.observation = observation
                raise failure
            observations.append(observation)

        def __enter__(self) -> "Check":
            return self

        def __exit__(self, kind: object, error: "BaseException | None", trace: object) -> bool:
            # A missing module or a lack of memory says nothing about the code.
            if not isinstance(error, Exception) or isinstance(error, (ImportError, MemoryError)):
                return False
            raised = f"raised {type(error).__name__}: {', '.join(text(argument) for argument in error.args)}"
            failed = error.observation if isinstance(error, Failure) else observe(self.label, raised, None, False)
            observations.append(failed)
            return True

    class Tests(Check):
        check = Check

        def __exit__(self, kind: object, error: "BaseException | None", trace: object) -> bool:
            if error is not None and not (handled := Check.__exit__(self, kind, error, trace)):
                return handled
            passed = all(observation["passed"] for observation in observations)
            print("\n" + json.dumps({"observations": observations, "passed": passed}), file=sys.__stdout__)
            raise SystemExit(0 if passed else 1)

    return Tests("the tests run to their end")
