//! What a scan finds.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// More would add nothing but their number.
const MOST_LISTED: usize = 1000;

/// Why a document holds a case. Of several reasons, the first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScanReason")]
pub enum Reason {
    /// It has the code of one of the case's stages, but for comments and layout.
    IdenticalCode,
    /// It has that code renamed, lightly edited or in large part.
    SimilarCode,
    /// It quotes the contract.
    Contract,
    /// It quotes the inputs and expected values of the tests.
    Fixtures,
    /// With `--run`: some of its code passes the case's checks.
    PassesTests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub split: String,
    pub path: String,
    /// In a file of rows, the row's line or number. In any other, the line where the match starts.
    pub line: u64,
    /// Where the match starts in the document's own text.
    pub text_line: u64,
    /// Whether the document is a row of its file, and not all of it.
    pub is_row: bool,
    pub reason: Reason,
    /// The share of the case's text that matches, by weight. For `passes_tests`, how alike their words are.
    pub similarity: f64,
}

/// The matching lines of a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub finding: Finding,
    pub case_text: String,
    pub document_text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unreadable {
    pub path: String,
    /// 0 for a whole file.
    pub line: u64,
    pub message: String,
}

/// What some part of a corpus gave. Parts can be merged in any order.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub documents: u64,
    pub bytes: u64,
    pub findings: Vec<Finding>,
    /// By case, of its clearest finding.
    pub evidence: BTreeMap<String, Evidence>,
    pub unreadable: u64,
    /// The first of those by their places.
    pub unreadable_documents: Vec<Unreadable>,
    /// Files that hold no text, such as images.
    pub passed_over: u64,
}

impl Tally {
    pub fn add(&mut self, evidence: Evidence) {
        self.findings.push(evidence.finding.clone());
        self.keep_if_clearest(evidence);
    }

    pub fn add_unreadable(&mut self, path: &str, line: u64, message: String) {
        self.unreadable += 1;
        self.unreadable_documents.push(Unreadable { path: path.to_owned(), line, message });
    }

    pub fn merge(&mut self, other: Self) {
        self.documents += other.documents;
        self.bytes += other.bytes;
        self.passed_over += other.passed_over;
        self.unreadable += other.unreadable;
        self.findings.extend(other.findings);
        other.evidence.into_values().for_each(|evidence| self.keep_if_clearest(evidence));
        if !other.unreadable_documents.is_empty() {
            self.unreadable_documents.extend(other.unreadable_documents);
            self.unreadable_documents.sort();
            self.unreadable_documents.truncate(MOST_LISTED);
        }
    }

    fn keep_if_clearest(&mut self, evidence: Evidence) {
        fn rank(it: &Evidence) -> (Reason, f64, &str, u64) {
            (it.finding.reason, -it.finding.similarity, &it.finding.path, it.finding.line)
        }
        if self.evidence.get(&evidence.finding.id).is_none_or(|known| rank(&evidence) < rank(known)) {
            self.evidence.insert(evidence.finding.id.clone(), evidence);
        }
    }
}
