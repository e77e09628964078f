//! Which programs one fork server can run.

use crate::exec::launch::LaunchKey;
use crate::exec::run::HashSeed;

/// All that is fixed once a server has started. It can run the programs that have the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ServerKey {
    pub launch: LaunchKey,
    pub hash_seed: HashSeed,
    /// CPython takes `__file__`, the import path and the file name in tracebacks from its command line.
    pub script: String,
    /// `sys.stdin` remembers from start-up whether it can seek, so it must start on the right kind of file.
    pub has_input_pipe: bool,
    pub preloaded: Preloaded,
}

/// What a server has done before it forks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Preloaded {
    Modules {
        /// With spaces between.
        names: String,
        reads_compiled: bool,
    },
    /// Those of a resident program.
    Definitions(String),
}
