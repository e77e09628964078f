//! Turns executions into blocks, labels and drift. Reads and writes no files.

mod doubts;
mod drift;
mod labels;
mod run;

use anyhow::Result;
pub use drift::Drift;
pub use labels::label_fault;
pub use run::StageRun;

use crate::exec::{Executor, HashSeed, Run};
use crate::pyjson::{Object, Value};
use crate::record::{Defect, Record};

/// A record whose labels held when it was run. Only [`verify`] makes one, so nothing unverified can be exported.
pub struct VerifiedCase {
    record: Record,
    runs: Vec<StageRun>,
    drift: Vec<Drift>,
    python: String,
}

/// Runs every stage. `Err` means that we failed; a verdict against the record is the inner error.
pub fn verify(record: Record, executor: &Executor) -> Result<Result<VerifiedCase, Defect>> {
    let interpreter = executor.interpreter(record.recorded_python())?;
    let stages = record.stages();
    let run = |indices: &[usize], hash_seed| -> Result<Vec<StageRun>> {
        let programs: Vec<_> = indices.iter().map(|&index| Run::script(stages[index].source, hash_seed)).collect();
        let executions = executor.run(&interpreter, &programs)?;
        Ok(indices
            .iter()
            .zip(executions)
            .map(|(&index, execution)| StageRun::of(stages[index].name, execution))
            .collect())
    };
    let mut runs = run(&(0..stages.len()).collect::<Vec<_>>(), HashSeed::First)?;

    let mut drift = Vec::new();
    let mut doubtful = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let changes = drift::of(&record, run);
        let is_reproduced = changes.is_empty() && drift::has_same_output(&record, run);
        if !is_reproduced && !run.outcome.is_limit() {
            doubtful.push(index);
        }
        drift.extend(changes);
    }
    if !doubtful.is_empty() {
        for (&index, second) in doubtful.iter().zip(run(&doubtful, HashSeed::Second)?) {
            if let Some(defect) = labels::flakiness(&runs[index], &second) {
                return Ok(Err(defect));
            }
            runs[index].is_unstable = !runs[index].has_same_output(&second);
        }
    }
    Ok(match labels::judge(&record, &runs, &interpreter.version) {
        Some(defect) => Err(defect),
        None => Ok(VerifiedCase { record, runs, drift, python: interpreter.version.clone() }),
    })
}

impl VerifiedCase {
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// One for each stage, in the record's order of stages.
    pub fn runs(&self) -> &[StageRun] {
        &self.runs
    }

    pub fn drift(&self) -> &[Drift] {
        &self.drift
    }

    /// The version that ran it.
    pub fn python(&self) -> &str {
        &self.python
    }

    /// Puts the new blocks into the record as it was written, and changes nothing else.
    pub fn update(&self, written: &mut Object) {
        let mut blocks = written.get("verification").and_then(Value::as_object).cloned().unwrap_or_default();
        for run in &self.runs {
            let mut block = blocks.get(&run.stage).and_then(Value::as_object).cloned().unwrap_or_default();
            run.write_into(&mut block, &self.python);
            blocks.set(&run.stage, block);
        }
        written.set("verified", Value::Bool(true));
        written.set("verification", blocks);
    }
}
