//! Tells from a program's errors that it failed because the sandbox refused it something.
//!
//! The kernel does not report what Landlock refuses, so this reads what Python printed. In doubt it says yes, since
//! that only rejects a record, while a no would publish the sandbox's doing as a bug.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::excerpt;

const DENIED: &str = "Permission denied";
/// What the system and Python say of calls that the sandbox refuses.
const SIGNS: &[&str] = &[
    DENIED,
    "Operation not permitted",
    "Function not implemented",
    "Operation not supported",
    // A signal can interrupt a call that waits at the gate. Python retries those that fail so anywhere else.
    "Interrupted system call",
    "Invalid cross-device link",
    "Temporary failure in name resolution",
    "Name or service not known",
    "service/proto not found",
    "cannot open shared object file",
    "can't start new thread",
    "getpwuid(): uid not found",
    "getpwnam(): name not found",
    "getgrgid(): gid not found",
    "no such user: ",
    "no such group: ",
    "unable to open database file",
    "No username set in the environment",
    "out of pty devices",
];

/// Made once, since every failing check is searched.
static SIGN_FINDERS: LazyLock<Vec<Finder>> = LazyLock::new(|| SIGNS.iter().map(Finder::new).collect());

/// The refused call and its error. `errors` is standard error or an error that a harness caught, from a program
/// that ran in the sandbox and failed. `source` is the program, whose own words are not the sandbox's.
pub fn sandbox_refusal(errors: &str, source: &str) -> Option<String> {
    // The statement that a traceback showed last.
    let mut statement = None;
    for line in errors.lines() {
        // The tracebacks of an exception group have a margin.
        let line = line.trim_start().strip_prefix("| ").unwrap_or(line);
        if line.starts_with("  File \"") {
            statement = None;
        } else if let Some(indented) = line.strip_prefix("    ") {
            statement = statement.or(Some(indented.trim()));
        } else {
            let statement = statement.take();
            if !is_refusal(line, statement, source) {
                continue;
            }
            let error = excerpt(line.trim(), 200);
            return Some(match statement {
                Some(statement) => format!("`{}` gave {error}", excerpt(statement, 120)),
                None => error.into_owned(),
            });
        }
    }
    None
}

/// As [`sandbox_refusal`], for what a compiler or a program in another language printed.
pub fn refusal_in_other_language(errors: &str, source: &str) -> Option<String> {
    const OWN_SIGNS: [&str; 4] =
        ["AccessDeniedException", "UnknownHostException", "EAI_AGAIN", "unable to create native thread"];
    let source = source.to_lowercase();
    let signs = SIGNS.iter().chain(&OWN_SIGNS).map(|sign| sign.to_lowercase());
    let signs: Vec<_> = signs.filter(|sign| !source.contains(sign)).collect();
    let line = errors.lines().find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))?;
    Some(excerpt(line.trim(), 200).into_owned())
}

fn is_refusal(line: &str, statement: Option<&str>, source: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| source.contains(word));
    let is_in_line = |finder: &Finder| finder.find(line.as_bytes()).is_some();
    let Some(sign) = SIGN_FINDERS.iter().position(is_in_line).map(|position| SIGNS[position]) else {
        return match statement {
            // The cap on processes has the error of any call that would block.
            Some(statement) => {
                line.starts_with("BlockingIOError") && ["fork", "spawn"].iter().any(|call| statement.contains(call))
            }
            // A harness may keep only the name of what it caught.
            None => line.contains("PermissionError") && !mentions(&["PermissionError", "OSError(", "errno", "chmod"]),
        };
    };
    let could_be_own_words = mentions(&[sign, "strerror("]);
    if could_be_own_words && statement.is_none_or(|statement| statement.contains("raise")) {
        return false;
    }
    // The mode of one of the program's own files denies it in the same words, with or without a sandbox.
    sign != DENIED || !names_only_own_files(line) || mentions(&["chdir", "symlink", "dir_fd"])
}

fn names_only_own_files(line: &str) -> bool {
    let Some((_, paths)) = line.split_once("Permission denied: ") else { return false };
    paths.split(" -> ").all(|path| {
        let path = path.trim_start_matches("PosixPath(").trim_start_matches(['b', '\\', '\'', '"']);
        !path.starts_with('/') && !path.starts_with("<python>") && !path.contains("..")
    })
}
