def _unit_tests(*classes: type) -> "list[tuple[str, BaseException | None]]":
    """Runs `unittest` classes, and gives what each test that ran raised."""
    import unittest

    results: list[tuple[str, BaseException | None]] = []

    class Result(unittest.TestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            results.append((test.id(), None))

        def addFailure(self, test: unittest.TestCase, err: "tuple[object, BaseException | None, object]") -> None:
            results.append((test.id(), err[1]))

        addError = addFailure

        def addSubTest(
            self, test: object, subtest: unittest.TestCase, err: "tuple[object, BaseException | None, object] | None"
        ) -> None:
            results.append((subtest.id(), err[1] if err else None))

        def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
            results.append((test.id(), AssertionError("it was expected to fail")))

    load = unittest.defaultTestLoader.loadTestsFromTestCase
    unittest.TestSuite([load(it) for it in classes if unittest.TestCase in it.__mro__]).run(Result())
    return results
