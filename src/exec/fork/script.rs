//! Recognises the runs that a fork can stand in for: `python FILE ARGUMENTS`, with files that do not affect start-up.

use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::CheckedRun;
use crate::relative_path::file_name;

/// Files that Python can import and that we cannot read for signs that they would notice a fork.
const OPAQUE_CODE: [&str; 3] = [".pyc", ".so", ".zip"];
/// Names that the standard library tries to import, and that no file of it has on Linux.
const OPTIONAL_MODULES: [&str; 4] = ["_winapi", "nt", "org", "sitecustomize"];

pub struct MainScript<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub arguments: &'a [&'a str],
    /// The run's other Python files.
    pub modules: Vec<&'a [u8]>,
}

impl<'a> MainScript<'a> {
    /// `Err` says why the run needs a fresh interpreter.
    pub fn of(run: &CheckedRun<'a>, python: &Interpreter) -> Result<MainScript<'a>, &'static str> {
        const NO_SCRIPT: &str = "its command is not `python FILE.py` with one of its own files";
        let (&path, arguments) = run.argv.split_first().ok_or(NO_SCRIPT)?;
        let stem = path.strip_suffix(".py").ok_or(NO_SCRIPT)?;
        let script = run.files.iter().find(|file| file.path == path).ok_or(NO_SCRIPT)?;
        if path.starts_with('-') {
            return Err(NO_SCRIPT);
        }
        let source = str::from_utf8(script.contents).map_err(|_| "its script is not UTF-8")?;

        // A server imports standard modules while a placeholder for the script is first on the import path.
        let name = file_name(stem);
        if OPTIONAL_MODULES.contains(&name) || python.has_standard_module(name) {
            return Err("its script is named like a standard module");
        }
        let mut modules = Vec::new();
        for file in run.files {
            // The scratch folder is also the home folder, where Python looks for the user's packages as it starts.
            if file.path.starts_with(".local/") {
                return Err("it has files in `.local`, which Python reads as it starts");
            }
            if OPAQUE_CODE.iter().any(|extension| file.path.ends_with(extension)) {
                return Err("it has compiled or zipped modules");
            }
            if file.path.ends_with(".py") && file.path != path {
                modules.push(file.contents);
            }
        }
        Ok(MainScript { path, source, arguments, modules })
    }
}
