//! What a new process is to be: an interpreter, or a process of another language's toolchain.

use std::path::Path;

use super::python::interpreter::Interpreter;
use super::toolchain::Toolchain;

#[derive(Clone, Copy)]
pub enum Launched<'a> {
    Python(&'a Interpreter),
    Tool(Tool<'a>),
}

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub toolchain: &'a Toolchain,
    /// Absolute, or in the scratch folder.
    pub program: &'a Path,
    pub is_compiler: bool,
    /// A folder of products that it may read.
    pub given: Option<&'a Path>,
}
