//! The blocks of a reply that may hold code.

use crate::grade::reply::chat::{Block, Reply};
use crate::grade::reply::notes::{Step, Steps};
use crate::grade::reply::task_files::TaskFiles;

pub fn of(reply: &Reply, steps: &mut Steps) -> Vec<Block> {
    if let Some(text) = reply.unfenced() {
        let code = without_prose(text);
        if code.trim() != text.trim() {
            steps.insert(Step::CodeExtracted);
        }
        return vec![Block::of(code)];
    }
    steps.insert(Step::CodeExtracted);
    // A prompt that ends inside a block makes the reply start with code, and its first fence close that block.
    let opening =
        reply.before_first_fence().filter(|text| text.trim_end().ends_with('}') && without_prose(text) == *text);
    match opening {
        Some(code) => vec![Block::of(code)],
        None => reply.blocks.clone(),
    }
}

/// `text` without the sentences before and after its code.
fn without_prose(text: &str) -> &str {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let is_around = |line: &&&str| line.trim().is_empty() || is_sentence(line);
    let length = |lines: Vec<&&str>| match lines.iter().any(|line| is_sentence(line)) {
        true => lines.iter().map(|line| line.len()).sum(),
        false => 0,
    };
    let start = length(lines.iter().take_while(is_around).collect());
    let end = text.len() - length(lines.iter().rev().take_while(is_around).collect());
    text.get(start..end).unwrap_or_default()
}

/// Code seldom starts at the margin with two plain words and ends as a sentence does.
fn is_sentence(line: &str) -> bool {
    let line = line.trim_end();
    let is_word = |word: &str| {
        word.trim_end_matches([',', '.', ':', '!']).chars().all(|it| it.is_alphabetic() || "'’".contains(it))
    };
    let words: Vec<_> = line.split(' ').take(2).collect();
    let starts_as_prose = line.starts_with(char::is_uppercase) && !line.contains(['{', '}', ';'])
        || words.len() == 2 && words.iter().all(|it| !it.is_empty() && is_word(it));
    let is_label = matches!(words[0], "case" | "default:" | "public:" | "private:" | "return");
    let is_item =
        line.strip_prefix("- ").is_some_and(|rest| rest.split(' ').take(2).all(is_word) && !rest.ends_with(';'));
    let is_markdown = is_item
        || line.starts_with("**") && line[2..].contains("**")
        || line.starts_with("## ")
        || line.starts_with("### ");
    is_markdown
        || starts_as_prose
            && !is_label
            && (words.len() == 2 || line.ends_with('!'))
            && line.ends_with(['.', ':', '!', '?'])
}

/// One block may hold several files, each under a comment that is only its path.
pub fn cut_at_file_comments(block: &Block, task: &TaskFiles) -> Vec<Block> {
    let mut blocks = vec![Block { text: String::new(), ..block.clone() }];
    for line in block.text.split_inclusive('\n') {
        let comment =
            line.strip_prefix("//").map(|it| it.trim().trim_start_matches("file:").trim_start_matches("File:").trim());
        let path = comment.filter(|it| task.files.len() > 1 && task.path_named(it).is_some());
        match (path, blocks.last_mut()) {
            (Some(path), Some(last)) if !last.text.trim().is_empty() || task.stated_path(last).is_none() => {
                blocks.push(Block { label: path.to_owned(), ..Block::default() });
            }
            (_, Some(last)) => last.text += line,
            (_, None) => {}
        }
    }
    blocks.retain(|block| !block.text.trim().is_empty());
    blocks
}
