//! Shows the cells of a Jupyter notebook as the lines that they hold.

use std::borrow::Cow;

const FENCE: &str = "```";

/// Jupyter saves each line of a cell as a JSON string on a line of its own. This decodes those, and fences the code
/// cells as Markdown would. Every line keeps its number, and any other text is returned as it is.
pub fn with_plain_cells(text: &str) -> Cow<'_, str> {
    if memchr::memmem::find(text.as_bytes(), b"\"cell_type\":").is_none() {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    // Code cells in a row share a fence, since one may import or define what the next needs.
    let mut is_in_code = false;
    for line in text.split('\n') {
        let member = line.trim().trim_end_matches(',');
        let value = member.strip_prefix("\"source\": ").unwrap_or(member);
        if let Ok(content) = serde_json::from_str::<String>(value) {
            let content = content.trim_end_matches(['\n', '\r']);
            plain += if content.contains('\n') { value } else { content };
        } else if let Some(kind) = member.strip_prefix("\"cell_type\":").filter(|kind| kind.len() < 16) {
            if is_in_code != (kind.trim() == "\"code\"") {
                is_in_code = !is_in_code;
                plain += FENCE;
            }
        } else if !is_in_code || !is_structure(member) {
            plain += line;
        }
        plain.push('\n');
    }
    Cow::Owned(plain)
}

/// Whether a line is a bracket or a short member of the notebook's JSON.
fn is_structure(member: &str) -> bool {
    member.len() < 60 && member.starts_with(['"', '{', '}', '[', ']'])
}
