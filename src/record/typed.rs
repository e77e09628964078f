//! The fields that caseforge acts on. These types both validate records and generate their schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::defect::{Defect, Reason, malformed, unusable};
use super::parts::{PartsFields, parts_of};
use super::tier::MemberOnly;
use crate::case::{Outcome, Parts, joined_source};
use crate::digest::Digest;
use crate::pyjson::{Object, Value};

/// One executable bug case. Unknown fields are kept.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Record", transform = add_fields_of_parts)]
pub struct Fields {
    /// Unique in the archive.
    #[schemars(length(min = 1))]
    pub id: String,
    /// The code by stage: `broken`, `attempt`, `fixed` or any other name.
    #[schemars(extend("minProperties" = 1))]
    pub implementations: BTreeMap<String, Implementation>,
    /// The function under test; by default `solve` or, in parts, the one outermost function.
    pub entry_point: Option<String>,
    /// Shared by the numbered variants of one bug. With a list, the record is linked by each.
    #[serde(default, deserialize_with = "first_label")]
    #[schemars(with = "Option<Labels>")]
    pub family: Option<String>,
    /// Shared by the families that have one contract. It may be a list too.
    #[serde(default, deserialize_with = "first_label")]
    #[schemars(with = "Option<Labels>")]
    pub evaluation_group: Option<String>,
    /// The number of this record in its family.
    pub variant: Option<i64>,
    /// Splits are balanced within each category.
    pub category: Option<String>,
    pub title: Option<String>,
    /// The symptom, as shown in a task.
    #[serde(rename = "abstract")]
    pub symptom: Option<String>,
    /// What the code must do, as shown in a task.
    pub contract: Option<String>,
    pub root_cause: Option<String>,
    /// Why `attempt` does not work.
    pub failed_approach: Option<String>,
    /// Takes precedence over `provenance.license`.
    pub license: Option<String>,
    /// Anything but `public` withholds the whole record from a public dataset.
    #[schemars(with = "Option<String>")]
    pub visibility: Option<IgnoredAny>,
    pub member_only: Option<MemberOnly>,
    /// By stage, what an earlier run recorded.
    #[serde(default)]
    pub verification: BTreeMap<String, Block>,
    #[serde(skip)]
    pub parts: Arc<Parts>,
}

/// One label or several.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
enum Labels {
    One(String),
    Several(Vec<String>),
}

/// The first is the one that a dataset's column holds.
fn first_label<'de, D: serde::Deserializer<'de>>(labels: D) -> Result<Option<String>, D::Error> {
    Ok(match Labels::deserialize(labels)? {
        Labels::One(label) => Some(label),
        Labels::Several(labels) => labels.into_iter().next(),
    })
}

/// The fields of a record in parts have their types only there.
fn add_fields_of_parts(schema: &mut schemars::Schema) {
    let settings = schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let parts = settings.into_generator().into_root_schema_for::<PartsFields>();
    let no_source = json!({"type": "object", "not": {"required": ["source"]}});
    schema.insert("if".into(), json!({"properties": {"implementations": {"additionalProperties": no_source}}}));
    let text = json!({"type": "string"});
    let stage = json!({"properties": {"code": text, "files": {"type": "object", "additionalProperties": text}}});
    let mut properties = parts.as_value()["properties"].clone();
    properties["implementations"] = json!({"additionalProperties": stage});
    schema.insert("then".into(), json!({"properties": properties}));
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "an object with `source`, `code` or `files`")]
#[schemars(extend("anyOf" = [{"required": ["source"]}, {"required": ["code"]}, {"required": ["files"]}]))]
pub struct Implementation {
    /// A whole program that tests itself. Without it, the stage has `code` (one file) or `files` (text by path).
    #[serde(default)]
    pub source: String,
    /// Of the UTF-8 bytes of its `source` or `code`.
    #[schemars(regex(pattern = "^[0-9a-fA-F]{64}$"))]
    sha256: Option<String>,
    /// The source's true hash, computed once.
    #[serde(skip)]
    pub digest: Digest,
}

/// What one run of a stage gave.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a verification block")]
pub struct Block {
    pub elapsed_ms: Option<f64>,
    /// Negative for a signal.
    pub exit_code: Option<i64>,
    pub observations: Option<Vec<RecordedCheck>>,
    pub passed: Option<bool>,
    pub stderr: Option<String>,
    pub stdout: Option<String>,
    pub outcome: Option<Outcome>,
    /// The version that ran it.
    pub python: Option<String>,
    /// The compiler or runtime that ran it, in another language than Python.
    pub toolchain: Option<String>,
    /// Whether the output changed under another hash seed.
    pub unstable: Option<bool>,
    /// The lines of a saved case page's table, in place of `observations`.
    pub table_rows: Option<Vec<String>>,
}

/// One check of a report.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a check with `passed`")]
pub struct RecordedCheck {
    #[schemars(with = "Option<serde_json::Value>")]
    pub check: Option<IgnoredAny>,
    #[schemars(with = "Option<serde_json::Value>")]
    pub actual: Option<IgnoredAny>,
    #[schemars(with = "Option<serde_json::Value>")]
    pub expected: Option<IgnoredAny>,
    pub passed: bool,
}

impl Fields {
    pub(super) fn of(json: &Object) -> Result<Self, Defect> {
        Self::with_parts(json, parts_of)
    }

    pub(super) fn with_parts(
        json: &Object,
        parts: impl FnOnce(&Object) -> Result<Parts, Defect>,
    ) -> Result<Self, Defect> {
        // Tracking the path costs more than reading, and only an error needs it.
        let read =
            Self::deserialize(json.deserializer()).or_else(|_| serde_path_to_error::deserialize(json.deserializer()));
        let mut fields = read.map_err(|error| {
            match error.path().iter().next() {
                Some(_) => unusable("", error),
                None => malformed(error.into_inner().to_string()).hint("a record needs `id` and `implementations`; `caseforge new` writes one, and `caseforge import` converts other layouts"),
            }
        })?;
        if fields.id.trim().is_empty() {
            return Err(malformed("`id` is empty"));
        }
        if json.get("id").and_then(Value::as_str).is_none() {
            return Err(malformed("`id` is not valid Unicode: it holds a lone surrogate"));
        }
        if fields.implementations.is_empty() {
            return Err(malformed("`implementations` has no stage").hint("add `broken`, `attempt` or `fixed`"));
        }
        fields.parts = Arc::new(parts(json)?);
        for (name, stage) in &mut fields.implementations {
            let source = json.get("implementations").and_then(|stages| stages.get(name)?.get("source"));
            match (fields.parts.stages.get(name), source) {
                (Some(files), _) => stage.source = joined_source(files, fields.parts.language),
                (None, Some(source)) if source.as_str().is_some() => {}
                (None, None) if !name.contains("\\ud") => {
                    return Err(malformed(format!("`implementations.{name}` is not usable"))
                        .detail("missing field `source`")
                        .hint("a stage has `source` (a whole program), `code` (one file) or `files`"));
                }
                _ => {
                    return Err(malformed(format!(
                        "the stage `{name}` is not valid Unicode: it holds a lone surrogate"
                    )));
                }
            }
            stage.digest = Digest::of(&stage.source);
            stage.check_hash(name)?;
        }
        Ok(fields)
    }
}

impl Implementation {
    fn check_hash(&self, stage: &str) -> Result<(), Defect> {
        let Some(stated) = self.sha256.as_ref().filter(|stated| **stated != self.digest.to_string()) else {
            return Ok(());
        };
        let matches = |source: &str| Digest::of(source).to_string() == *stated;
        let with_lf = self.source.replace("\r\n", "\n");
        let (cause, hint) = if !Digest::is_hex(stated) {
            (", which is not 64 hex digits", "correct the hash, or run `caseforge verify --rehash --write DIR`")
        } else if matches(&with_lf) {
            (" because of its CRLF line ends", "it matches with LF line ends; something converted this source to CRLF")
        } else if matches(&with_lf.replace('\n', "\r\n")) {
            (" because of its LF line ends", "it matches with CRLF line ends; something converted this source to LF")
        } else if matches(&format!("{}\n", self.source)) {
            (" because its final newline is gone", "something trimmed this source; put the newline back")
        } else {
            ("", "if you edited it on purpose, run `caseforge verify --rehash --write DIR`")
        };
        let message = format!("the source of `{stage}` does not match its sha256{cause}");
        Err(Defect::new(Reason::SourceHashMismatch, message).hint(hint))
    }
}
