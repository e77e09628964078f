"""One small bug in each language but Python: `twice(x)` adds 2, where it should multiply by 2."""

import os
import shutil
from dataclasses import dataclass

import pytest

TOOLS = {"javascript": "node", "java": "javac", "go": "go", "c": "gcc", "cpp": "g++", "rust": "rustc"}
RIGHT, WRONG = "same(x) * 2", "same(x) + 2"


def require(*languages):
    for language in languages:
        if not shutil.which(TOOLS[language]):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                f"the language {language}: there is no `{TOOLS[language]}`"
            )


@dataclass
class Spelling:
    """BODY stands for the statements of `twice`, and VALUE for an expression."""

    # Imports, the helper `same`, and what opens a class.
    head: str
    function: str
    returning: str
    # Checks `twice` of 2, 3 and 0, in that order.
    tests: str
    # Reads a number and prints VALUE.
    program: str
    exit: str
    loop: str
    crash: str
    hog: str
    # Prints TEXT.
    printing: str
    # Is true if the file PATH can be read.
    reading: str
    import_of_missing: str
    tail: str = ""

    def code(self, value=RIGHT, before=""):
        return self.head + self.twice(value, before) + self.tail

    def twice(self, value=RIGHT, before=""):
        return self.function.replace("BODY", self.body(value, before))

    def body(self, value=RIGHT, before=""):
        return f"    {before}\n    {self.returning.replace('VALUE', value)}\n"


C_HEAD = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\nint same(int x) { return x; }\n\n"
C_PARTS = {
    "function": "int twice(int x) {\nBODY}\n",
    "returning": "return VALUE;",
    "tests": "#include <assert.h>\nint main(void) {\n  assert(twice(2) == 4);\n  assert(twice(3) == 6);\n"
    "  assert(twice(0) == 0);\n}\n",
    "exit": "exit(0);",
    "loop": "for (volatile int i = 0;;) i = 1;",
    "crash": "abort();",
    "hog": "for (;;) memset(malloc(1 << 20), 1, 1 << 20);",
    "printing": 'printf("%s", TEXT); fflush(stdout);',
    "reading": 'fopen(PATH, "r") != NULL',
    "import_of_missing": "#include <nowhere/thing.h>\n",
}
C_MAIN = 'int main(void) { int x; if (scanf("%d", &x) == 1) printf("%d\\n", VALUE); return 0; }\n'

SPELLINGS = {
    "javascript": Spelling(
        head="const same = (x) => x\n\n",
        function="const twice = (x) => {\nBODY}\n",
        returning="return VALUE",
        tests="const test = () => {\n  console.assert(twice(2) === 4)\n  console.assert(twice(3) === 6)\n"
        "  assert.equal(twice(0), 0)\n}\ntest()\n",
        program="const same = (x) => x\nconst x = Number(require('fs').readFileSync(0, 'utf8'))\nconsole.log(VALUE)\n",
        exit="process.exit(0)",
        loop="for (;;) {}",
        crash="process.kill(process.pid, 'SIGABRT')",
        hog="for (const all = []; ; ) all.push(new Array(1e6).fill(1))",
        printing="console.log(TEXT)",
        reading="(() => { try { return !!require('fs').readFileSync(PATH) } catch { return false } })()",
        import_of_missing="const thing = require('nowhere-thing')\n",
    ),
    "java": Spelling(
        head="import java.util.*;\n\nclass Solution {\n  static int same(int x) { return x; }\n\n",
        function="  static int twice(int x) {\nBODY  }\n",
        tail="}\n",
        returning="return VALUE;",
        tests="public class Main {\n  public static void main(String[] args) {\n"
        "    List<Boolean> correct = Arrays.asList(Solution.twice(2) == 4, Solution.twice(3) == 6);\n"
        "    if (correct.contains(false)) {\n      throw new AssertionError();\n    }\n"
        '    assert Solution.twice(0) == 0 : "zero";\n  }\n}\n',
        program="public class Doubler {\n  static int same(int x) { return x; }\n"
        "  public static void main(String[] args) {\n    int x = new java.util.Scanner(System.in).nextInt();\n"
        "    System.out.println(VALUE);\n  }\n}\n",
        exit="System.exit(0);",
        loop="while (x > -1) {}",
        crash="Runtime.getRuntime().halt(3);",
        hog="for (List<long[]> all = new ArrayList<>(); x > -1; ) all.add(new long[1 << 20]);",
        printing="System.out.print(TEXT);",
        reading="((java.util.function.BooleanSupplier)"
        " () -> { try { return new java.io.FileReader(PATH).read() > 0; } catch (Exception e) { return false; } })"
        ".getAsBoolean()",
        import_of_missing="import org.nowhere.Thing;\n",
    ),
    "go": Spelling(
        head='package main\n\nimport "os"\n\nfunc same(x int) int { return x + 0*len(os.Args) }\n\n',
        function="func twice(x int) int {\nBODY}\n",
        returning="return VALUE",
        tests="".join(
            f'func Test{name}(t *testing.T) {{\n  if twice({x}) != {2 * x} {{ t.Error("wrong") }}\n}}\n'
            for name, x in [("Two", 2), ("Three", 3), ("Zero", 0)]
        ),
        program='package main\nimport "fmt"\nfunc same(x int) int { return x }\n'
        "func main() { var x int; fmt.Scan(&x); fmt.Println(VALUE) }\n",
        exit="os.Exit(0)",
        loop="for x > -1 {}",
        crash="os.Exit(3)",
        hog="for all := [][]int{}; x > -1; { all = append(all, make([]int, 1<<20)); "
        "for i := range all[len(all)-1] { all[len(all)-1][i] = 1 } }",
        printing="os.Stdout.WriteString(TEXT)",
        reading="func() bool { _, err := os.ReadFile(PATH); return err == nil }()",
        import_of_missing='package main\nimport _ "example.com/nowhere/thing"\n',
    ),
    "c": Spelling(head=C_HEAD, program=C_HEAD + C_MAIN, **C_PARTS),
    "cpp": Spelling(head="#include <vector>\n" + C_HEAD, program=C_HEAD + C_MAIN, **C_PARTS),
    "rust": Spelling(
        head="use std::process;\n\nfn same(x: i32) -> i32 { x }\n\n",
        function="fn twice(x: i32) -> i32 {\nBODY}\n",
        returning="VALUE",
        tests="#[cfg(test)]\nmod tests {\n  use super::*;\n  #[test]\n  fn all() {\n    assert_eq!(twice(2), 4);\n"
        "    assert_eq!(twice(3), 6);\n    assert!(twice(0) == 0);\n  }\n}\n",
        program="fn same(x: i32) -> i32 { x }\nfn main() {\n  let mut line = String::new();\n"
        "  std::io::stdin().read_line(&mut line).unwrap();\n  let x: i32 = line.trim().parse().unwrap();\n"
        '  println!("{}", VALUE);\n}\n',
        exit="process::exit(0);",
        loop="while x > -1 {}",
        crash="process::abort();",
        hog="let mut all = Vec::new(); while x > -1 { all.push(vec![1u8; 1 << 20]); }",
        printing="std::io::Write::write_all(&mut std::io::stdout(), TEXT.as_bytes()).unwrap();",
        reading="std::fs::read(PATH).is_ok()",
        import_of_missing="use nowhere_thing::Thing;\n",
    ),
}


def case(language, broken=None, fixed=None, suite=None, **fields):
    spelling = SPELLINGS[language]
    stages = {"broken": broken or spelling.code(WRONG), "fixed": fixed or spelling.code()}
    return {
        "language": language,
        "contract": "twice(x) is two times x.",
        "implementations": {
            name: {"files" if isinstance(code, dict) else "code": code} for name, code in stages.items()
        },
        "suites": {"tests": suite or {"code": spelling.tests}},
        **fields,
    }


def program_case(language, **fields):
    broken, fixed = (SPELLINGS[language].program.replace("VALUE", value) for value in (WRONG, RIGHT))
    suite = {"stdio": [{"input": f"{x}\n", "output": f"{2 * x}\n"} for x in (2, 3, 0)]}
    return case(language, broken, fixed, suite, **fields)
