//! The form of program that lets many runs share their start.

/// A script at this path is taken for a resident one. In a folder of its own, it imports no file of the run by mistake.
pub const RUNNER_SCRIPT: &str = ".caseforge/runner.py";

const CALL: &str = "\nmain('";
const END: &str = "')\n";

/// A program that defines `main`, and then calls it with one text.
///
/// In a pair, or as [`RUNNER_SCRIPT`], the fork engine runs the definitions once for many arguments. So they must do
/// nothing but define. A pair's folder then stays empty.
///
/// If it defines `warm_up`, the fork engine calls that a few times, and it must leave no trace. CPython rewrites code and fills
/// caches as it first runs, which would otherwise make every child copy those pages.
#[derive(Clone, Copy)]
pub struct Resident<'a> {
    pub definitions: &'a str,
    /// ASCII without a quote, a backslash or a line end, so that it cannot be taken for code.
    pub argument: &'a str,
}

impl<'a> Resident<'a> {
    pub fn source(self) -> String {
        [self.definitions, CALL, self.argument, END].concat()
    }

    #[cfg(target_os = "linux")]
    pub(super) fn of(source: &'a str) -> Option<Self> {
        let at = memchr::memrchr(b'\n', source.strip_suffix(END)?.as_bytes())?;
        let argument = source[at..].strip_prefix(CALL)?.strip_suffix(END)?;
        let is_plain = argument.is_ascii() && memchr::memchr3(b'\'', b'\\', b'\r', argument.as_bytes()).is_none();
        is_plain.then_some(Resident { definitions: &source[..at], argument })
    }
}
