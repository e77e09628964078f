//! Finds Node.js.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use crate::exec::{Toolchain, ToolchainChoice, answer_of};
use crate::language::finding::{self, between, text_of};
use crate::language::support::Files;
use crate::relative_path::file_name;

/// The first with reporters for its test runner.
const OLDEST_VERSION: [u32; 2] = [18, 15];

pub fn find(choice: &ToolchainChoice) -> Result<Toolchain> {
    // What is on `PATH` may be a version manager's script.
    let mut command = Command::new(finding::program(choice, &["node", "nodejs"])?);
    let real = answer_of(command.args(["-p", "process.execPath"]).env_remove("NODE_OPTIONS").current_dir("/"))?;
    let mut toolchain = Toolchain::introduced(PathBuf::from(real.trim()), &["--version"])?;
    let version = toolchain.introduction.1.trim().trim_start_matches('v');
    if version.split('.').filter_map(|number| number.parse::<u32>().ok()).lt(OLDEST_VERSION) {
        bail!("{} is of version {version}", toolchain.executable.display());
    }
    toolchain.version = format!("node {version}");
    // Distributions keep parts of it beside the program.
    let prefix = toolchain.executable.ancestors().nth(2).map(PathBuf::from).unwrap_or_default();
    let has_shared_parts = finding::files_in(&prefix.join("lib"), "so").iter().any(|it| it.ends_with("libuv.so"));
    let parts = [Some(prefix.join("share/nodejs")), has_shared_parts.then(|| prefix.join("lib"))];
    toolchain.installed = finding::outermost(parts.into_iter().flatten().chain([toolchain.executable.clone()]));
    toolchain.out_of_memory = ["out of memory", "allocation failed", "std::bad_alloc"].map(str::to_owned).into();
    let packages = |folder: PathBuf| Some(folder.join("node_modules")).filter(|it| it.is_dir()).unwrap_or(folder);
    toolchain.libraries = finding::libraries(choice)?.into_iter().map(packages).collect();
    let search_path = toolchain.libraries.iter().map(text_of).collect::<Vec<_>>().join(":");
    toolchain.environment =
        vec![("NODE_PATH".to_owned(), search_path), ("OPENSSL_CONF".to_owned(), "/dev/null".to_owned())];
    Ok(toolchain)
}

pub fn missing_package(errors: &str, files: &Files) -> Option<String> {
    let name =
        between(errors, "Cannot find module '", "'").or_else(|| between(errors, "Cannot find package '", "'"))?;
    // `require('helper')` for `./helper` is a slip.
    let is_own = files.keys().any(|path| file_name(path).split('.').next() == name.split('.').next());
    (!name.starts_with(['.', '/', '<']) && !is_own).then(|| name.to_owned())
}
