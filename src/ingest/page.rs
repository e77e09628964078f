//! Reads a case page that was saved as text. Takes what the page states and invents nothing.

use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::digest::Digest;
use crate::pyjson::{Object, Value};
use crate::record::{Defect, Reason};
use crate::text::with_lf;

/// The numbered sections, in the page's order.
const STAGES: [&str; 3] = [BROKEN, ATTEMPT, FIXED];

/// Headings, in lower case, with the field that the text below each fills.
const SECTIONS: [(&str, &str); 8] = [
    ("root cause", "root_cause"),
    ("the failure", "failure"),
    ("verified repair", "repair"),
    ("the repair", "repair"),
    ("case contract", "contract"),
    ("why this case matters", "relevance"),
    ("verification & scope", "limitations"),
    ("held in the member archive", WITHHELD_NOTICE),
];

const WITHHELD_NOTICE: &str = "member_only";
const TABLE_HEADER: &str = "BoundaryfixtureActualExpectedOutcome";

pub fn starts_like_page(head: &[u8]) -> bool {
    let head = with_lf(&String::from_utf8_lossy(head));
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.by_ref().take(12).any(|line| breadcrumb(line).is_some())
        && lines.any(|line| stage_heading(line).is_some() || line.eq_ignore_ascii_case("root cause"))
}

/// A fault comes with its line.
pub fn read(text: &str) -> Result<Object, (u64, Defect)> {
    let text = with_lf(text);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let crumbs = lines.iter().enumerate().find_map(|(at, line)| Some((at, breadcrumb(line.trim())?)));
    let (start, (id, category, access)) =
        crumbs.ok_or_else(|| incomplete(0, "the line with the id and the category"))?;
    let mut page = Page::default();
    page.record.set("id", id);
    page.record.set("category", category);
    page.record.set("visibility", if access.eq_ignore_ascii_case("open access") { "public" } else { access });

    let mut field = Some("title");
    let mut at = start + 1;
    while let Some(line) = lines.get(at).map(|line| line.trim()) {
        at += 1;
        if let Some((_, section)) = SECTIONS.iter().find(|(heading, _)| line.eq_ignore_ascii_case(heading)) {
            field = Some(section);
        } else if let Some(stage) = stage_heading(line) {
            at = page.read_stage(stage, &lines, at)?;
            field = None;
        } else if page.read_fact(line) {
            field = None;
        } else if let Some(approach) = line.strip_prefix("Unsuccessful approach:") {
            field = Some("failed_approach");
            page.append("failed_approach", approach.trim());
        } else if let Some(name) = field {
            page.append(name, if name == "contract" { lines[at - 1].trim_end() } else { line });
            field = if name == "title" && !line.is_empty() { Some("abstract") } else { field };
        }
    }
    if page.stages.is_empty() || page.record.get("sha256").is_none() {
        let missing = if page.stages.is_empty() { "a stage" } else { "its last line, `Case digest / …`" };
        return Err(incomplete(lines.len(), missing));
    }
    Ok(page.finish())
}

#[derive(Default)]
struct Page {
    record: Object,
    texts: Vec<(&'static str, String)>,
    provenance: Object,
    stages: Object,
    blocks: Object,
}

impl Page {
    fn append(&mut self, field: &'static str, line: &str) {
        match self.texts.iter_mut().find(|(name, _)| *name == field) {
            Some((_, text)) => *text += &format!("\n{line}"),
            None => self.texts.push((field, line.to_owned())),
        }
    }

    /// Takes a line that states one fact in fixed words; false for any other.
    fn read_fact(&mut self, line: &str) -> bool {
        if let Some(digest) = line.strip_prefix("Case digest / ").filter(|digest| Digest::is_hex(digest)) {
            self.record.set("sha256", digest);
        } else if let Some(rest) = line.strip_prefix("Observations recorded using Python ") {
            let (version, time) = rest.split_once(" at ").unwrap_or((rest, ""));
            self.provenance.set("python", version.trim_end_matches('.'));
            if !time.is_empty() {
                self.provenance.set("generated_at", time.trim_end_matches('.'));
            }
        } else if let Some((before, _)) = line.split_once(" checks per implementation")
            && let Some((variant, checks)) = before.rsplit_once("Variant ").and_then(|(_, rest)| rest.split_once(" · "))
            && let (Ok(variant), Ok(checks)) = (variant.parse(), checks.parse())
        {
            self.record.set("variant", Value::Int(variant));
            self.record.set("checks", Value::Int(checks));
        } else {
            return line == "Verified by execution";
        }
        true
    }

    /// Reads the section whose heading precedes `start`, and returns the index of the line after it.
    fn read_stage(&mut self, stage: &str, lines: &[&str], start: usize) -> Result<usize, (u64, Defect)> {
        let find = |from: usize, what: &str, wanted: &dyn Fn(&str) -> bool| {
            let found = (from..lines.len()).find(|&at| wanted(lines[at].trim()));
            found.ok_or_else(|| incomplete(from, &format!("{what} of `{stage}`")))
        };
        let exit = find(start, "the exit code", &|line| !line.is_empty())?;
        let exit_code = lines[exit].trim().strip_prefix("Exit ").and_then(|code| code.parse().ok());
        let exit_code = exit_code.ok_or_else(|| incomplete(exit, &format!("the exit code of `{stage}`")))?;
        let table =
            find(exit, "the table of checks", &|line| line.split_whitespace().collect::<String>() == TABLE_HEADER)?;
        let hash = find(table, "the hash", &|line| line.starts_with("SHA-256 / "))?;
        let sha256 = lines[hash].trim().trim_start_matches("SHA-256 / ");

        // The page does not show how the source ended, and copying may have changed its spaces, so the hash decides.
        let shown = lines[exit + 1..table].join("\n");
        let tidied = shown.replace('\u{a0}', " ").lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let forms = [shown.trim_matches('\n'), &shown, tidied.trim_matches('\n')];
        let forms: Vec<_> = forms.into_iter().flat_map(|form| [format!("{form}\n"), form.to_owned()]).collect();
        let source = forms.iter().find(|form| Digest::of(form).to_string().eq_ignore_ascii_case(sha256));
        let source = source.unwrap_or(&forms[0]).as_str();
        self.stages.set(stage, Object::from([("sha256", sha256.into()), ("source", source.into())]));

        let rows = lines[table + 1..hash].iter().map(|row| row.trim()).filter(|row| !row.is_empty());
        let rows = Value::Array(rows.map(Value::from).collect());
        self.blocks.set(stage, Object::from([("exit_code", Value::Int(exit_code)), ("table_rows", rows)]));
        Ok(hash + 1)
    }

    fn finish(mut self) -> Object {
        for (field, text) in &self.texts {
            let text = text.trim();
            if *field == WITHHELD_NOTICE {
                let note = text.lines().next().unwrap_or_default();
                self.record
                    .set(field, Object::from([("stages", Value::Array(vec![FIXED.into()])), ("note", note.into())]));
            } else if !text.is_empty()
                && (*field != "failure" || self.record.get("root_cause").and_then(Value::as_str) != Some(text))
            {
                self.record.set(field, text);
            }
        }
        self.record.set("implementations", self.stages);
        self.record.set("verification", self.blocks);
        if !self.provenance.is_empty() {
            self.record.set("provenance", self.provenance);
        }
        self.record
    }
}

/// `ID / category / access`.
fn breadcrumb(line: &str) -> Option<(&str, &str, &str)> {
    let (id, rest) = line.split_once(" / ")?;
    let (category, access) = rest.rsplit_once(" / ")?;
    (!id.contains(' ')).then_some((id, category, access))
}

/// `1 / The failure` and its like.
fn stage_heading(line: &str) -> Option<&'static str> {
    let (number, name) = line.split_once(" / ")?;
    let stage = STAGES.get(number.parse::<usize>().ok()?.checked_sub(1)?)?;
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("the ")).then_some(stage)
}

fn incomplete(index: usize, missing: &str) -> (u64, Defect) {
    let defect = Defect::new(Reason::Malformed, format!("this case page lacks {missing}"));
    (index.max(1) as u64, defect.hint("save the whole page as text again, or download its JSON"))
}
