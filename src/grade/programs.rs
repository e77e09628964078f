//! Puts together the two programs of a run. Each is [`Resident`], so the fork engine loads it only once.

use std::sync::LazyLock;

use crate::exec::Resident;
use crate::suite::definitions;

const SHARED: [(&str, &str); 4] = [
    ("values", include_str!("python/values.py")),
    ("crossing", include_str!("python/crossing.py")),
    ("link", include_str!("python/link.py")),
    ("rehearsal", include_str!("python/rehearsal.py")),
];

pub static JUDGE: LazyLock<Template> = LazyLock::new(|| Template::new(include_str!("python/judge.py")));
pub static CANDIDATE: LazyLock<Template> = LazyLock::new(|| Template::new(include_str!("python/candidate.py")));

pub struct Template(String);

impl Template {
    fn new(main: &str) -> Self {
        Self(definitions(&SHARED, main))
    }

    /// `fields` are in hex, so that no text can be taken for code.
    pub fn fill(&self, fields: &[String]) -> String {
        Resident { definitions: &self.0, argument: &fields.join("_") }.source()
    }
}
