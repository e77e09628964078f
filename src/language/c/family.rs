//! How C and C++ differ for their compilers.

use crate::code::braced::Dialect;

/// A language that GCC and Clang compile.
pub struct Family {
    pub dialect: &'static Dialect,
    /// The names of the compilers, in the order in which they are looked for.
    pub compilers: &'static [&'static str],
    /// What `-x` calls it.
    pub compiler_language: &'static str,
    pub tool_name: &'static str,
    pub install_hint: &'static str,
}
