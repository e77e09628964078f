//! Runs a suite's checker. It is the user's code, so it runs in the sandbox too, apart from the code under test.

use anyhow::Result;

use super::runner::SuiteRunner;
use crate::exec::RunFile;
use crate::text::{excerpt, last_line};

const SCRIPT: &str = "checker.py";
const PATHS: [&str; 3] = [".caseforge/input", ".caseforge/expected", ".caseforge/actual"];

pub enum Checked {
    Accepted,
    Refused,
    /// The checker could not have accepted anything.
    Broken(String),
}

/// `texts` are the input, the expected result and the actual one.
pub fn check(runner: &SuiteRunner, checker: &str, texts: [&[u8]; 3]) -> Result<Checked> {
    let mut root = runner.parts.shared.clone();
    root.insert(SCRIPT.to_owned(), checker.to_owned());
    let mut run = runner.in_folder(&root, [SCRIPT].into_iter().chain(PATHS).collect());
    run.files.extend(PATHS.into_iter().zip(texts).map(|(path, contents)| RunFile { path, contents }));
    let execution = runner.execute(run)?;
    if execution.exit_code == 0 {
        return Ok(Checked::Accepted);
    }
    // Any other error may come of a result that it cannot read, which is a wrong one.
    let stderr = String::from_utf8_lossy(&execution.stderr);
    let does_not_compile = stderr.starts_with("  File \"");
    Ok(match last_line(&stderr) {
        Some(line) if does_not_compile || line.starts_with("ModuleNotFoundError") => {
            Checked::Broken(format!("its checker cannot run: {}", excerpt(line, 200)))
        }
        _ => Checked::Refused,
    })
}
