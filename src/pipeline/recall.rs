//! Verifies a record while it is being read, if the cache holds all its runs. A rebuild then reads each record once.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::execute::{Judged, RunFacts, Verified};
use crate::case::Case;
use crate::exec::Executor;
use crate::exec::cache::NotSaved;
use crate::record::Record;
use crate::shared::Shared;
use crate::verify::{self, VerifiedCase};

pub struct Recaller<'a> {
    executor: &'a Executor,
    facts: Shared<RunFacts>,
    /// A fault such as a missing toolchain would else be met again for every record.
    has_failed: AtomicBool,
}

impl<'a> Recaller<'a> {
    pub fn new(executor: &'a Executor) -> Self {
        Self { executor, facts: Shared::default(), has_failed: AtomicBool::new(false) }
    }

    /// `None` leaves the record to [`super::execute::execute_rest`], which also reports what went wrong here.
    pub fn recall<'r, T>(
        &self,
        record: &'r Record,
        case: Case<'r>,
        keep: impl FnOnce(&VerifiedCase) -> Result<T>,
    ) -> Option<Judged<T>> {
        if self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let saved = self.executor.saved_only()?;
        let verdict = verify::verify_read(record, case, &saved).and_then(|verdict| match verdict {
            Ok(case) => Ok(Ok(Verified::of(&case, false, &self.facts, keep(&case)?))),
            Err(defect) => Ok(Err(Box::new(defect))),
        });
        match verdict {
            Ok(verdict) => Some(Judged { verdict, unreported: saved.unreported() }),
            Err(error) => {
                self.has_failed.fetch_or(!error.is::<NotSaved>(), Ordering::Relaxed);
                None
            }
        }
    }
}
