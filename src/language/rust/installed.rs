//! Finds `rustc`, its linker, and the crates that the user offers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::exec::{Toolchain, ToolchainChoice, answer_of};
use crate::language::c::C;
use crate::language::finding::{self, text_of};

/// Facts: what every call of the compiler is given, and each crate as `name=file`.
pub const OPTIONS: &str = "options";
pub const CRATES: &str = "crates";

pub fn find(choice: &ToolchainChoice) -> Result<Toolchain> {
    // What is on `PATH` is often rustup's stand-in, which would need its settings inside the sandbox.
    let mut command = Command::new(finding::program(choice, &["rustc"])?);
    command.args(["--print", "sysroot", "--print", "target-libdir"]).current_dir("/").env("RUSTUP_AUTO_INSTALL", "0");
    let said = answer_of(&mut command)?;
    let (root, standard) = said.trim().split_once('\n').context("`rustc` does not say where it is installed")?;
    let (root, standard) = (Path::new(root), Path::new(standard));
    let mut toolchain = Toolchain::introduced(root.join("bin/rustc"), &["--version"])?;
    toolchain.version = toolchain.introduction.1.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    let c_compiler = C.support.context("C has no toolchain")?.find_toolchain(&ToolchainChoice::default());
    let Toolchain { executable: linker, installed: linker_folders, .. } =
        c_compiler.context("Rust needs a C compiler to link with")?;
    toolchain.installed = finding::outermost(linker_folders.into_iter().chain([root.join("lib"), standard.to_owned()]));
    toolchain.environment.push(("CARGO_MANIFEST_DIR".to_owned(), ".".to_owned()));
    toolchain.out_of_memory = vec!["memory allocation of".to_owned()];
    // Naming a linker turns off the fast one that comes with `rustc`, so the usual one goes unnamed.
    if Path::new("/usr/bin/cc").canonicalize().ok() != linker.canonicalize().ok() {
        toolchain.note(OPTIONS, [format!("-Clinker={}", text_of(linker))]);
    }
    // Linking the standard library in takes longer than compiling a small program.
    if !finding::files_in(standard, "so").is_empty() {
        toolchain.note(OPTIONS, ["-Cprefer-dynamic"]);
        toolchain.environment.push(("LD_LIBRARY_PATH".to_owned(), text_of(standard)));
    }
    for library in finding::libraries(choice)? {
        if library.join("Cargo.toml").exists() {
            let context = || format!("cannot build the libraries in {}", library.display());
            add_project(&mut toolchain, root, &library).with_context(context)?;
        } else {
            add_folder(&mut toolchain, library);
        }
    }
    Ok(toolchain)
}

/// A folder of compiled crates, named as in `libregex.rlib` or `libregex-1a2b.rlib`.
fn add_folder(toolchain: &mut Toolchain, folder: PathBuf) {
    for file in finding::files_in(&folder, "rlib") {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.strip_prefix("lib").unwrap_or(&stem).split('-').next().unwrap_or_default();
        toolchain.note(CRATES, [format!("{name}={}", file.display())]);
    }
    toolchain.note(OPTIONS, [format!("-Ldependency={}", folder.display())]);
    toolchain.libraries.push(folder);
}

/// Builds the user's project without the network, and offers the crates that it depends on directly.
fn add_project(toolchain: &mut Toolchain, root: &Path, project: &Path) -> Result<()> {
    let cargo = |arguments: &[&str]| {
        let program = Some(root.join("bin/cargo")).filter(|it| it.exists()).unwrap_or_else(|| "cargo".into());
        let mut command = Command::new(program);
        answer_of(command.args(arguments).arg("--offline").current_dir(project).env("RUSTC", root.join("bin/rustc")))
    };
    let tree = cargo(&["tree", "--depth", "1", "--prefix", "none", "--edges", "normal"])?;
    let direct: Vec<_> = tree.lines().filter_map(|line| line.split_once(" v")).collect();
    let built = cargo(&["build", "--message-format", "json"])?;
    for artifact in built.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let text = |pointer: &str| artifact.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let file = Path::new(text("/filenames/0"));
        let is_crate = file.extension().is_some_and(|it| it == "rlib" || it == "so");
        let Some(folder) = file.parent().filter(|folder| is_crate && folder.ends_with("deps")) else { continue };
        let id = text("/package_id");
        let is_this = |(name, version): &(&str, &str)| {
            id.contains(name) && id.ends_with(version.split(' ').next().unwrap_or(version))
        };
        if direct.iter().any(is_this) {
            toolchain.note(CRATES, [format!("{}={}", text("/target/name").replace('-', "_"), file.display())]);
        }
        if !toolchain.libraries.iter().any(|known| known == folder) {
            toolchain.note(OPTIONS, [format!("-Ldependency={}", folder.display())]);
            toolchain.libraries.push(folder.to_owned());
        }
        // A panic inside a crate names its source, whose path must not be stored.
        toolchain.libraries.extend(Path::new(text("/target/src_path")).parent().map(Path::to_owned));
    }
    Ok(())
}
