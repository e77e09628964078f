//! `caseforge.toml`: the one in the working folder, or the file that `--config` names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::error::hinted;
use crate::exec::ToolchainChoice;
use crate::files;
use crate::language::Language;

const USUAL_NAME: &str = "caseforge.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tables {
    #[serde(default)]
    pub dataset: toml::Table,
    #[serde(default)]
    pub build: toml::Table,
    #[serde(default)]
    toolchains: BTreeMap<String, ToolchainChoice>,
}

pub struct Config {
    pub path: PathBuf,
    /// A file that was only found may have come with a stranger's archive.
    pub is_trusted: bool,
    pub tables: Tables,
}

impl Config {
    /// `None` if no file is named and none is found.
    pub fn read(named: Option<&Path>) -> Result<Option<Self>> {
        let path = named.unwrap_or(Path::new(USUAL_NAME));
        if named.is_none() && !path.is_file() {
            return Ok(None);
        }
        let mut config = Self { path: path.to_owned(), is_trusted: named.is_some(), tables: Tables::default() };
        let hint = "it is UTF-8 TOML with the tables [dataset], [build] and [toolchains.LANGUAGE]";
        let text = String::from_utf8(fs_err::read(path)?).map_err(|_| config.fault("it is not UTF-8", hint))?;
        config.tables = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            hinted(format!("{}:{line} cannot be used: {}", path.display(), error.message()), hint)
        })?;
        Ok(Some(config))
    }

    pub fn fault(&self, cause: &str, hint: &str) -> anyhow::Error {
        hinted(format!("{}: {cause}", self.path.display()), hint)
    }

    /// For a setting that chooses what runs, what is published, or where files are written.
    pub fn require_trust(&self, setting: &str) -> Result<()> {
        if self.is_trusted { Ok(()) } else { Err(untrusted(setting)) }
    }

    /// From the file's folder, which a file that was only found cannot leave.
    pub fn resolve(&self, key: &str, relative: &str) -> Result<PathBuf> {
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let path = folder.join(relative);
        if !self.is_trusted {
            let real = files::real_path(&path)?;
            let inner = real.strip_prefix(files::real_path(Path::new("."))?).ok();
            // A link that leads nowhere could be followed later, and a hidden entry may hold secrets or hooks.
            let is_plain = |inner: &Path| !inner.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            if !inner.is_some_and(is_plain) || real.ancestors().any(Path::is_symlink) {
                return Err(untrusted(&format!("`{key}` = {relative:?}, which is hidden or outside its folder")));
            }
        }
        Ok(path)
    }
}

fn untrusted(setting: &str) -> anyhow::Error {
    hinted(
        format!("{USUAL_NAME} has {setting}, and was only found here"),
        format!("if you trust it, pass --config {USUAL_NAME}"),
    )
}

/// By the id of each language. Paths are made absolute from the file's folder.
pub fn toolchains(named: Option<&Path>) -> Result<BTreeMap<String, ToolchainChoice>> {
    let mut choices = BTreeMap::new();
    if named.is_none() {
        // The rest of a found file is for `build` alone, so no other command stops at a fault in it.
        let found = std::fs::read_to_string(USUAL_NAME).ok().and_then(|text| text.parse::<toml::Table>().ok());
        let has_toolchains = found.is_some_and(|table| table.contains_key("toolchains"));
        return if has_toolchains { Err(untrusted("[toolchains], which name programs to run")) } else { Ok(choices) };
    }
    let Some(mut config) = Config::read(named)? else { return Ok(choices) };
    let absolute = std::path::absolute(&config.path)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    for (name, choice) in std::mem::take(&mut config.tables.toolchains) {
        let refusal = |cause: &str, hint: &str| config.fault(&format!("[toolchains.{name}] {cause}"), hint);
        let language = match Language::spelt(&name) {
            Some(language) if language.is_python() => return Err(refusal("has no effect", "use --python")),
            Some(language) => language,
            None => return Err(refusal("names no language", &format!("write one of {}", Language::listed()))),
        };
        let libraries = choice.libraries.iter().map(|library| folder.join(library)).collect();
        let choice = ToolchainChoice { path: choice.path.map(|program| folder.join(program)), libraries };
        if choices.insert(language.id.to_owned(), choice).is_some() {
            return Err(refusal(&format!("is the second table for {}", language.name), "keep one of them"));
        }
    }
    Ok(choices)
}
