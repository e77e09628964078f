//! What the integration tests share: a scratch folder to run the binary in, and small records.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The real interpreter behind `python3`, since a version manager's shim is slow to start.
pub static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
});

/// A path in the shared reference data, which is not part of the project.
pub fn shared_data(path: &str) -> Option<String> {
    let path = Path::new(ROOT).join("../shared/data").join(path);
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", path.display());
        // Written directly, because the test harness swallows `eprintln!` of a passing test.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: {} is missing\n", path.display()).as_bytes(),
        )
        .unwrap();
        return None;
    }
    Some(path.to_str().unwrap().to_owned())
}

/// A working folder with its own cache.
pub struct Project {
    folder: tempfile::TempDir,
    cache: tempfile::TempDir,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() }
    }

    /// With the records as the lines of `records/all.jsonl`.
    pub fn with(records: &[Value]) -> Self {
        let project = Self::new();
        project.set_records(records);
        project
    }

    pub fn set_records(&self, records: &[Value]) {
        self.write("records/all.jsonl", jsonl(records));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn lines(&self, relative: &str) -> Vec<Value> {
        self.read(relative).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Every file below a folder, by relative path.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let files =
            walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        files.map(|entry| (name(entry.path()), fs::read(entry.path()).unwrap())).collect()
    }

    /// A table of `out/dataset`, from its JSONL, sorted by id.
    pub fn table(&self, name: &str) -> Vec<Value> {
        let folder = format!("out/dataset/jsonl/{name}");
        let mut rows: Vec<_> =
            self.files(&folder).keys().flat_map(|file| self.lines(&format!("{folder}/{file}"))).collect();
        rows.sort_by_key(|row| row["id"].as_str().unwrap().to_owned());
        rows
    }

    /// A column of `cases`, by id.
    pub fn column(&self, name: &str) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        self.table("cases").iter().map(|row| (text(&row["id"]), text(&row[name]))).collect()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_caseforge"));
        let path = [PYTHON.parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(env!("PATH")));
        command.args(args).current_dir(self.folder.path());
        command.env("XDG_CACHE_HOME", self.cache.path()).env("PATH", std::env::join_paths(path).unwrap());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command(args).output().unwrap())
    }
}

impl Run {
    pub fn of(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run =
            Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) };
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        run
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error or standard output holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The `(id, reason)` of each item under `key` of the JSON result.
    pub fn reasons(&self, key: &str) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        self.json()[key].as_array().unwrap().iter().map(|item| (text(&item["id"]), text(&item["reason"]))).collect()
    }
}

pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A whole program that checks `solve` from `code` against the numbered fixture sets `[[(argument, expected)…]…]`.
pub fn program(code: &str, fixtures: &str) -> String {
    format!(
        "import json\nimport sys\n\nN = 1\n{code}\nfixtures = {fixtures}\nobservations = []\n\
         for argument, expected in fixtures[N - 1]:\n    actual = solve(argument)\n    \
         observations.append({{'check': f'solve({{argument}})', 'actual': actual, 'expected': expected, 'passed': actual == expected}})\n\
         passed = all(o['passed'] for o in observations)\n\
         print(json.dumps({{'observations': observations, 'passed': passed}}))\nsys.exit(0 if passed else 1)\n"
    )
}

/// A `solve` that returns `x + offset`, and whose text resembles that of no other `salt`.
pub fn code(salt: &str, offset: i64) -> String {
    let words: Vec<_> = (0..8).map(|index| format!("{:?}", format!("{salt}{index}"))).collect();
    format!("def solve(x):\n    return x + {offset} + 0 * len([{}])\n", words.join(", "))
}

pub const FIXTURES: &str = "[[(1, 2), (5, 6)], [(2, 3)], [(3, 4)]]";

/// A sound record with three stages, three fixture sets and a family of its own, linked to no other id's.
pub fn record(id: &str) -> Value {
    let stage = |offset| json!({"source": program(&code(id, offset), FIXTURES)});
    json!({
        "id": id,
        "family": format!("family of {id}"),
        "contract": format!("solve(x) is x + 1 ({id})"),
        "abstract": "The result is off.",
        "implementations": {"broken": stage(0), "attempt": stage(2), "fixed": stage(1)},
    })
}

/// [`record`] with some fields replaced; objects are merged.
pub fn record_with(id: &str, changes: Value) -> Value {
    fn merge(target: &mut Value, changes: Value) {
        match changes {
            Value::Object(fields) if target.is_object() => {
                fields.into_iter().for_each(|(key, value)| merge(&mut target[&key], value))
            }
            other => *target = other,
        }
    }
    let mut record = record(id);
    merge(&mut record, changes);
    record
}

pub fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(left, right)| (left.to_string(), right.to_string())).collect()
}

/// Seeded, so that a failure repeats.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// What a Python script prints, given `input` as JSON on its standard input.
pub fn python(script: &str, input: &Value) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input.to_string()).unwrap();
    let mut command = Command::new(&*PYTHON);
    Run::of(command.args(["-c", script]).stdin(file.reopen().unwrap()).output().unwrap()).exits(0).json()
}
