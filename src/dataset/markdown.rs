//! Puts users' text into Markdown and YAML so that it shows as just that text.

use std::fmt::Write as _;

use crate::text::{excerpt, with_lf};

/// Records' text as one line of Markdown that shows just that text. It must not begin a line.
pub fn literal(text: &str, limit: usize) -> String {
    let is_gap = |it: char| {
        it.is_whitespace() || it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let line = text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut escaped = String::new();
    for character in excerpt(&line, limit).chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // Escaped with a backslash, a bracket would open mathematics on some sites.
            '[' | ']' | '\\' | '|' => _ = write!(escaped, "&#{};", character as u32),
            '`' | '*' | '_' | '~' | '$' | '{' | '}' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    if escaped.is_empty() { "*not stated*".into() } else { escaped }
}

/// Each paragraph as one line, followed by an empty one.
pub fn paragraphs(text: &str) -> String {
    let text = with_lf(text);
    let lines: Vec<_> = text.lines().collect();
    let mut markdown = String::new();
    for paragraph in lines.split(|line| line.trim().is_empty()).filter(|lines| !lines.is_empty()) {
        let mut line = literal(&paragraph.join(" "), usize::MAX);
        // At the start of a line these would open a heading, a list or a rule.
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        let opens_block =
            if digits == 0 { line.starts_with(['#', '-', '+', '=']) } else { line[digits..].starts_with(['.', ')']) };
        if opens_block {
            line.insert(digits, '\\');
        }
        markdown += &(line + "\n\n");
    }
    markdown
}

/// In a fence that nothing in the text can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", with_lf(text).trim())
}

/// Readers of a card look for the `---` that ends its YAML, so the string holds none.
pub fn yaml_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let is_special =
            matches!(character, '"' | '\\' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if is_special || character.is_control() || character == '-' && quoted.ends_with('-') {
            _ = write!(quoted, "\\u{:04x}", character as u32);
        } else {
            quoted.push(character);
        }
    }
    quoted + "\""
}
