//! Hands a suite to the runner of its kind.

use anyhow::Result;
use tracing::info_span;

use super::result::SuiteRun;
use super::runner::SuiteRunner;
use super::{built_tests, calls, stdio, tests};
use crate::case::{Files, Suite, Tests};

impl SuiteRunner<'_> {
    /// `Err` means that we failed, as for want of pytest.
    pub fn run(&self, suite: &Suite, code: &Files) -> Result<SuiteRun> {
        let _span = info_span!("suite", name = suite.name).entered();
        let mut run = SuiteRun::new(&suite.name);
        match &suite.tests {
            Tests::Code(_) | Tests::Files(_) if !self.parts.language.is_python() => {
                built_tests::run(self, &suite.tests, code, &mut run)?;
            }
            Tests::Code(test_code) => tests::run_code(self, test_code, code, &mut run)?,
            Tests::Files(files) => tests::run_files(self, files, code, &mut run)?,
            Tests::Stdio(exchanges, matching) => stdio::run(self, exchanges, matching, code, &mut run)?,
            Tests::Calls(calls, matching) => calls::run(self, calls, matching, code, &mut run)?,
        }
        Ok(run)
    }
}
