//! Reads a case's folder.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::assemble::{Part, assemble, merge};
use super::fault::{Fault, malformed};
use super::keys::{self, EXACT_FILES, WHOLE_PROGRAMS};
use super::layout::{self, CASE_FILE, FIELDS_FILE, Role, VERIFICATION_FILE};
use super::suite::{self, Texts};
use super::text;
use super::tree::Tree;
use crate::digest::Digest;
use crate::ingest::frame;
use crate::ingest::window::MAX_VALUE_BYTES;
use crate::pyjson::{Object, Value};
use crate::record::{self, Defect, Reason};

/// The keys of `verification.json`.
pub(super) const RESULT_KEYS: [&str; 2] = ["verified", "verification"];

/// Bytes by their path in a case's folder.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct CaseFolder {
    pub record: Object,
    /// The files that the record was made of, as stored.
    pub files: Files,
    /// Paths in the folder that are no part of the case, and not known litter either.
    pub passed_over: Vec<String>,
}

impl CaseFolder {
    /// Covers the id too, which may be only the folder's name.
    pub fn sha256(&self) -> Digest {
        let id = record::id_of(&self.record);
        let files = self.files.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]);
        Digest::of_parts([id.as_bytes()].into_iter().chain(files))
    }
}

/// The folder's own name, also where the path is `.` or ends in `..`.
pub fn name_of(folder: &Path) -> String {
    let real = folder.canonicalize().unwrap_or_default();
    folder.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn read(folder: &Path) -> Result<CaseFolder, Fault> {
    let tree = Tree::of(folder)?;
    let mut reader = Reader { tree: &tree, exact: Vec::new(), files: Files::new(), bytes_left: MAX_VALUE_BYTES };
    let mut fields =
        keys::read_case_file(&reader.text(CASE_FILE)?).map_err(|(line, defect)| Fault::Rejected { line, defect })?;
    let says_whole_programs = take_whole_programs(&mut fields)?;
    let exact = take_exact_files(&mut fields, &tree)?;
    let typed_suites = fields.get("suites").cloned();
    if let Some(more) = reader.json(FIELDS_FILE)? {
        merge(&mut fields, more, &format!("`{FIELDS_FILE}`"))?;
    }
    let mut record = Object::default();
    if fields.get("id").is_none() {
        fields.remove("id");
        record.set("id", name_of(folder));
    }
    merge(&mut record, fields, CASE_FILE)?;
    let results = reader.json(VERIFICATION_FILE)?;

    reader.exact = exact;
    let mut passed_over = tree.dot_files.clone();
    let parts = reader.parts(&record, &mut passed_over)?;
    assemble(&mut record, &parts, says_whole_programs)?;
    if let Some(typed) = &typed_suites {
        check_suites_have_tests(typed, &record)?;
    }
    if let Some(results) = &results {
        add_results(&mut record, results)?;
    }
    Ok(CaseFolder { record, files: reader.files, passed_over })
}

struct Reader<'a> {
    tree: &'a Tree,
    /// The files and folders that `exact_files` lists.
    exact: Vec<String>,
    files: Files,
    bytes_left: usize,
}

impl<'a> Reader<'a> {
    fn parts(&mut self, fields: &Object, passed_over: &mut Vec<String>) -> Result<Vec<Part<'a>>, Fault> {
        let is_declared = |stage: &str| fields.get("implementations").is_some_and(|stages| stages.get(stage).is_some());
        let mut parts = Vec::new();
        for entry in &self.tree.top {
            let name = entry.name.as_str();
            let paths = if entry.is_folder { self.tree.below(name) } else { vec![name] };
            match layout::role(name, entry.is_folder, is_declared) {
                Some(Role::Fields) => {}
                Some(role) => {
                    let mut texts = Texts::new();
                    for path in paths {
                        let inner = path.split_once('/').map_or(path, |(_, inner)| inner);
                        texts.insert(inner.to_owned(), self.text(path)?);
                    }
                    parts.push(Part { name, role, texts });
                }
                None => {
                    layout::check_stray(name, entry.is_folder, &paths)?;
                    passed_over.push(name.to_owned());
                }
            }
        }
        Ok(parts)
    }

    fn text(&mut self, path: &str) -> Result<String, Fault> {
        let Some(real) = self.tree.files.get(path) else {
            return Err(malformed(format!("there is no file `{path}`"), "add it").into());
        };
        let mut bytes = Vec::new();
        fs_err::File::open(real)?.take(self.bytes_left as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > self.bytes_left {
            let message = format!("`{path}` is too large: with it, the case's files are larger than 64 MiB");
            return Err(Defect::new(Reason::TooLarge, message)
                .hint("make it smaller, or let the tests make it")
                .into());
        }
        self.bytes_left -= bytes.len();
        let is_exact = self.exact.iter().any(|listed| Path::new(path).starts_with(listed));
        let text = if is_exact { text::exact(path, &bytes)?.to_owned() } else { text::normalized(path, &bytes)? };
        self.files.insert(path.to_owned(), bytes);
        Ok(text)
    }

    /// `None` if there is no such file.
    fn json(&mut self, path: &str) -> Result<Option<Object>, Fault> {
        if !self.tree.files.contains_key(path) {
            return Ok(None);
        }
        let mut defect = match frame::parse(1, self.text(path)?.as_bytes()) {
            Ok(Value::Object(json)) => return Ok(Some(json)),
            Ok(other) => malformed(format!("`{path}` holds {}, not an object", other.kind()), "write it as {…}"),
            Err((line, defect)) => Defect { message: format!("`{path}`, line {line}: {}", defect.message), ..defect },
        };
        if path == VERIFICATION_FILE {
            defect = defect.hint("delete it; `caseforge verify --write` makes it again");
        }
        Err(defect.into())
    }
}

fn take_whole_programs(fields: &mut Object) -> Result<bool, Defect> {
    match fields.remove(WHOLE_PROGRAMS) {
        None => Ok(false),
        Some(Value::Bool(truth)) => Ok(truth),
        Some(other) => {
            Err(malformed(format!("`{WHOLE_PROGRAMS}` is {}", other.kind()), format!("write {WHOLE_PROGRAMS} = true")))
        }
    }
}

fn take_exact_files(fields: &mut Object, tree: &Tree) -> Result<Vec<String>, Defect> {
    let Some(listed) = fields.remove(EXACT_FILES) else { return Ok(Vec::new()) };
    let hint = format!("list files or folders of the case, as in {EXACT_FILES} = [\"tests/crlf.in\"]");
    let paths: Option<Vec<_>> = listed.as_array().and_then(|paths| paths.iter().map(Value::as_str).collect());
    let paths = paths.ok_or_else(|| malformed(format!("`{EXACT_FILES}` is not a list of paths"), &hint))?;
    for path in &paths {
        if !tree.files.contains_key(*path) && tree.below(path.trim_end_matches('/')).is_empty() {
            return Err(malformed(format!("`{EXACT_FILES}` lists `{path}`, which is not in the case's folder"), hint));
        }
    }
    Ok(paths.into_iter().map(str::to_owned).collect())
}

/// Options for a suite that is not there mean that its name, or its folder's, is misspelt.
fn check_suites_have_tests(typed: &Value, record: &Object) -> Result<(), Defect> {
    let Some(typed) = typed.as_object() else {
        return Err(malformed(format!("`suites` is {}", typed.kind()), "write each suite as a table [suites.NAME]"));
    };
    for (name, _) in typed {
        let name = name.escaped();
        let suite = record.get("suites").and_then(|suites| suites.get(&name));
        if !suite.is_some_and(suite::has_tests) || !record::has_suites(record) {
            let hint = format!("add the folder `{}/`, or correct the suite's name", layout::stem_of_suite(&name));
            return Err(malformed(format!("{CASE_FILE} names the suite `{name}`, which has no tests"), hint));
        }
    }
    Ok(())
}

/// They replace any that the fields hold, since `verify --write` changes only this file.
fn add_results(record: &mut Object, results: &Object) -> Result<(), Defect> {
    for (key, value) in results {
        let key = key.escaped();
        if !RESULT_KEYS.contains(&key.as_ref()) {
            let hint = format!("fields go in {CASE_FILE}; `caseforge verify --write` writes {VERIFICATION_FILE}");
            return Err(malformed(format!("`{VERIFICATION_FILE}` has the unknown key `{key}`"), hint));
        }
        record.set(&key, value.clone());
    }
    Ok(())
}
