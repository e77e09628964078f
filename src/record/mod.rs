//! The model of one case: its fields, tiers, variants and links. Does no I/O and runs nothing.

mod defect;
mod fields;
mod file_name;
mod links;
mod normalize;
mod report;
mod spelling;
mod starter;
mod tier;
mod variant;

pub use defect::{Defect, Reason};
pub use fields::{Block, Fields};
pub use file_name::file_stem;
pub use links::{Code, Label, LabelKind, Links, SharedCode};
pub use normalize::{id_of, rehash};
pub use report::{Observation, Outcome, Report};
pub use starter::starter;
pub use tier::{Exposure, Tier, Withheld};
pub use variant::Series;

use crate::code::{DEFAULT_ENTRY_POINT, Outline};
use crate::digest::Digest;
use crate::pyjson::{Object, Style};

pub const BROKEN: &str = "broken";
pub const ATTEMPT: &str = "attempt";
pub const FIXED: &str = "fixed";

/// A well-formed record whose source hashes hold.
#[derive(Clone, Debug)]
pub struct Record {
    pub fields: Fields,
    pub withheld: Withheld,
    /// Every field, known or not, in its one normal spelling.
    json: Object,
}

#[derive(Clone, Copy, Debug)]
pub struct Stage<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pub digest: &'a Digest,
}

impl Record {
    pub fn new(mut json: Object) -> Result<Self, Defect> {
        spelling::check(&json)?;
        normalize::normalize(&mut json);
        let withheld = Withheld::of(&json)?;
        let fields = Fields::of(&json)?;
        Ok(Self { fields, withheld, json })
    }

    pub fn id(&self) -> &str {
        &self.fields.id
    }

    pub fn json(&self) -> &Object {
        &self.json
    }

    pub fn entry_point(&self) -> &str {
        self.fields.entry_point.as_deref().unwrap_or(DEFAULT_ENTRY_POINT)
    }

    /// `broken`, `attempt` and `fixed`, then any others by name.
    pub fn stages(&self) -> Vec<Stage<'_>> {
        let stages = self.fields.implementations.iter().map(|(name, stage)| Stage {
            name,
            source: &stage.source,
            digest: &stage.digest,
        });
        let mut stages: Vec<_> = stages.collect();
        stages.sort_by_key(|stage| stage_rank(stage.name));
        stages
    }

    pub fn outline(&self, stage: &str) -> Option<Outline<'_>> {
        self.fields.implementations.get(stage).map(|stage| Outline::new(&stage.source, self.entry_point()))
    }

    /// The version of Python that recorded its blocks, as the record states it.
    pub fn recorded_python(&self) -> Option<&str> {
        let of_block = self.fields.verification.values().find_map(|block| block.python.as_deref());
        of_block.or_else(|| self.json.get("provenance")?.get("python")?.as_str())
    }

    /// What a stage's recorded block observed, if it holds a report.
    pub fn recorded_observations(&self, stage: &str) -> Option<Vec<Observation>> {
        match self.json.get("verification")?.get(stage)?.get("observations") {
            Some(observations) => observations.as_array()?.iter().cloned().map(Observation::of).collect(),
            None => Some(Report::in_stdout(self.fields.verification.get(stage)?.stdout.as_deref()?)?.observations),
        }
    }

    /// Identifies the content, apart from what running it regenerates.
    pub fn content_digest(&self) -> Digest {
        let rest = self.json.without(&["implementations", "verification", "verified"]).dumps(Style::Sorted);
        let extras = self.stage_extras().dumps(Style::Sorted);
        let stages = self.stages().into_iter().flat_map(|stage| [stage.name.as_bytes(), stage.digest.as_ref()]);
        Digest::of_parts([rest.as_bytes(), extras.as_bytes()].into_iter().chain(stages))
    }

    /// By stage, the unknown fields beside `source` and `sha256`. Stages without any are left out.
    pub fn stage_extras(&self) -> Object {
        let mut extras = Object::default();
        for (name, stage) in self.json.get("implementations").and_then(|it| it.as_object()).into_iter().flatten() {
            if let Some(extra) =
                stage.as_object().map(|it| it.without(&["source", "sha256"])).filter(|it| !it.is_empty())
            {
                extras.set(&name.escaped(), extra);
            }
        }
        extras
    }
}

fn stage_rank(name: &str) -> (usize, &str) {
    ([BROKEN, ATTEMPT, FIXED].iter().position(|known| *known == name).unwrap_or(usize::MAX), name)
}
