//! What a program did.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Output,
}

/// The exit code of every program that a limit ended, however it happened to die.
pub const EXIT_CODE_AT_LIMIT: i64 = -9;

#[derive(Clone, Debug, PartialEq)]
pub struct Execution {
    pub limit: Option<Limit>,
    /// `-N` for signal `N`.
    pub exit_code: i64,
    /// Empty at a limit. Paths are already replaced by `<python>` and `<scratch>`.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub elapsed_ms: f64,
    /// The program never ran: this is what the step of its build did that failed.
    pub is_of_build: bool,
}

impl Execution {
    pub fn at_limit(limit: Limit, elapsed_ms: f64) -> Self {
        Self {
            limit: Some(limit),
            exit_code: EXIT_CODE_AT_LIMIT,
            stdout: Vec::new(),
            stderr: Vec::new(),
            elapsed_ms,
            is_of_build: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct PairExecution {
    pub harness: Execution,
    pub candidate: Execution,
}
