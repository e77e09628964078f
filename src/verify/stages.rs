//! Runs stages: their whole programs, and then each suite.

use anyhow::Result;
use tracing::info_span;

use super::run::StageRun;
use crate::case::{Case, HARNESS, Stage};
use crate::exec::{Executor, HashSeed, Interpreter, Run};
use crate::suite::{Author, SuiteRunner};

#[derive(Clone, Copy)]
pub struct StageRunner<'a> {
    pub executor: &'a Executor,
    pub python: &'a Interpreter,
    pub hash_seed: HashSeed,
}

impl<'a> StageRunner<'a> {
    pub fn run(self, case: &Case, stages: &[&Stage]) -> Result<Vec<StageRun>> {
        self.run_suites(case, stages, |_| true)
    }

    /// Runs only the suites whose names are selected.
    pub fn run_suites(
        self,
        case: &Case,
        stages: &[&Stage],
        is_selected: impl Fn(&str) -> bool,
    ) -> Result<Vec<StageRun>> {
        let mut programs = Vec::new();
        if !case.parts.is_in_parts() && is_selected(HARNESS) {
            programs = self.run_programs(&stages.iter().map(|it| (it.name, it.module.source)).collect::<Vec<_>>())?;
        }
        if !case.parts.has_suites() {
            return Ok(programs);
        }
        let runner = self.for_suites(case);
        let mut programs = programs.into_iter();
        let mut runs = Vec::new();
        for stage in stages {
            let _span = info_span!("stage", name = stage.name).entered();
            let mut suites = Vec::from_iter(programs.next().map(StageRun::into_harness_run));
            let code = case.files_of(stage);
            for suite in case.parts.suites.iter().filter(|suite| is_selected(&suite.name)) {
                suites.push(runner.run(suite, &code)?);
            }
            runs.push(StageRun::of_suites(stage.name, suites));
        }
        Ok(runs)
    }

    fn for_suites(self, case: &'a Case) -> SuiteRunner<'a> {
        let Self { executor, python, hash_seed } = self;
        let (parts, entry_point) = (&*case.parts, &*case.entry_point);
        SuiteRunner { executor, python, parts, entry_point, hash_seed, author: Author::Case }
    }

    /// Runs each whole program, given as the name of its stage and its source.
    pub fn run_programs(self, programs: &[(&str, &str)]) -> Result<Vec<StageRun>> {
        if programs.is_empty() {
            return Ok(Vec::new());
        }
        let _span =
            info_span!("stages", names = ?programs.iter().map(|(stage, _)| stage).collect::<Vec<_>>()).entered();
        let runs: Vec<_> = programs.iter().map(|(_, source)| Run::script(source, self.hash_seed)).collect();
        let executions = self.executor.run(self.python, &runs)?;
        Ok(programs.iter().zip(executions).map(|((stage, _), execution)| StageRun::of(stage, execution)).collect())
    }
}
