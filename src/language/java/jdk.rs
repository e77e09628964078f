//! Finds a JDK.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::exec::{Toolchain, ToolchainChoice};
use crate::language::finding::{self, between, text_of};

/// Facts.
pub const JAVAC: &str = "javac";
pub const CLASS_PATH: &str = "class path";

const OLDEST_VERSION: u32 = 11;

pub fn find(choice: &ToolchainChoice) -> Result<Toolchain> {
    let program = finding::program(choice, &["javac", "java"])?.canonicalize()?;
    let home = program.ancestors().nth(2).context("it is in no JDK")?;
    let [java, javac] = ["bin/java", "bin/javac"].map(|name| home.join(name));
    if !javac.exists() {
        bail!("{} has no `javac`, so it is only a runtime", home.display());
    }
    let mut toolchain = Toolchain::introduced(java, &["-XX:-UsePerfData", "-Xmx16m", "-version"])?;
    let version = between(&toolchain.introduction.1, "version \"", "\"").context("`java` states no version")?;
    let major = version.split(['.', '-']).next().and_then(|it| it.parse::<u32>().ok());
    if major.is_none_or(|major| major < OLDEST_VERSION) {
        bail!("{} is of version {version}", home.display());
    }
    toolchain.version = format!("java {version}");
    // Distributions move a JDK's settings elsewhere, and leave links to them.
    let entries = ["conf", "lib"].into_iter().flat_map(|name| WalkDir::new(home.join(name))).flatten();
    let links = entries.map(|entry| entry.path().to_owned()).filter(|path| path.is_symlink());
    toolchain.installed = finding::outermost(links.chain([home.to_owned()]));
    toolchain.out_of_memory =
        ["java.lang.OutOfMemoryError", "insufficient memory for the Java"].map(str::to_owned).into();
    toolchain.libraries = finding::libraries(choice)?;
    let with_jars = |path: &PathBuf| [vec![path.clone()], finding::files_in(path, "jar")].concat();
    let class_path: Vec<_> = toolchain.libraries.iter().flat_map(with_jars).map(text_of).collect();
    toolchain.note(CLASS_PATH, class_path);
    toolchain.note(JAVAC, [text_of(javac)]);
    Ok(toolchain)
}
