//! The tables `[dataset]` and `[build]` of `caseforge.toml`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use toml::Value;

use super::config::Config;
use crate::dataset::About;

const NEED_TRUST: [&str; 7] = ["sandbox", "python", "tier", "engine", "scheduler", "cache", "out"];
const PATHS: [&str; 4] = ["lock", "out", "cache", "python"];

/// With where each of its files is.
pub fn about(config: &Config) -> Result<(About, Vec<PathBuf>)> {
    let hint = "its keys are name, description, citation, url, version, date_published and files";
    let fault = |cause: &str| config.fault(&format!("[dataset]: {cause}"), hint);
    let mut table = config.tables.dataset.clone();
    for (key, value) in &mut table {
        if let ("date_published", Value::Datetime(_)) | ("version", Value::Integer(_)) = (key.as_str(), &*value) {
            *value = text_of(value).unwrap_or_default().into();
        }
    }
    let mut about: About = serde_path_to_error::deserialize(table)
        .map_err(|error| fault(&format!("`{}`: {}", error.path(), error.inner().message())))?;
    let mut sources = Vec::new();
    for name in &mut about.files {
        let source = config.resolve("files", name)?;
        if !source.is_file() {
            return Err(config.fault(
                &format!("`files` has {name:?}, which is not a file"),
                "give its path from this file's folder",
            ));
        }
        *name = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        sources.push(source);
    }
    about.check().map_err(|cause| fault(&cause))?;
    Ok((about, sources))
}

/// The arguments of `build`, parsed again with the flags of the file that the command line does not overrule.
pub fn with_settings(config: &Config, program: &Command) -> Result<Option<ArgMatches>> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let matches = program.clone().try_get_matches_from(&words)?;
    let (Some(command), Some(typed)) = (program.find_subcommand("build"), matches.subcommand_matches("build")) else {
        return Ok(None);
    };
    let is_typed = |arg: &Arg| typed.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let conflicts = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let flags = || command.get_arguments().filter(|arg| arg.get_long().is_some_and(|long| long != "config"));
    let mut added = Vec::new();
    for (key, value) in &config.tables.build {
        let long = key.replace('_', "-");
        let Some(arg) = flags().find(|arg| arg.get_long() == Some(&long)) else {
            let nearest = flags().filter_map(Arg::get_long).find(|known| strsim::osa_distance(known, &long) <= 2);
            let hint = nearest.map_or(
                "its keys are the long flags of `caseforge build`, but for config, json and verbose".into(),
                |it| format!("did you mean `{it}`?"),
            );
            return Err(config.fault(&format!("[build] has the unknown key `{key}`"), &hint));
        };
        if NEED_TRUST.contains(&long.as_str()) {
            config.require_trust(&format!("`{key}`"))?;
        }
        let own_words = words_of(config, arg, &long, value)?;
        if !is_typed(arg) && !flags().any(|other| is_typed(other) && (conflicts(arg, other) || conflicts(other, arg))) {
            added.extend(own_words);
        }
    }
    // After `--` they would be paths.
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, added);
    let mut matches = program.clone().try_get_matches_from(words).map_err(|error| {
        let error = error.to_string();
        let cause = error.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        config.fault(&format!("[build]: {cause}"), "write each value as its flag takes it")
    })?;
    Ok(matches.remove_subcommand().map(|(_, own)| own))
}

fn words_of(config: &Config, arg: &Arg, long: &str, value: &Value) -> Result<Vec<OsString>> {
    let wrong_type = |wanted: &str| {
        config.fault(&format!("[build]: `{long}` must be {wanted}"), "write each value as its flag takes it")
    };
    if !arg.get_action().takes_values() {
        let is_set = value.as_bool().ok_or_else(|| wrong_type("true or false"))?;
        return Ok(if is_set { vec![format!("--{long}").into()] } else { Vec::new() });
    }
    let mut words = Vec::new();
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let text = text_of(item).ok_or_else(|| wrong_type("text or a number"))?;
        // A bare name of an interpreter is looked for on PATH.
        let is_path = PATHS.contains(&long) && (long != "python" || text.contains('/'));
        let mut word = OsString::from(format!("--{long}="));
        word.push(if is_path { config.resolve(long, &text)?.into_os_string() } else { text.into() });
        words.push(word);
    }
    Ok(words)
}

/// A table, such as `{train = 80, test = 20}`, gives `train=80,test=20`.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Datetime(date) => Some(date.to_string()),
        Value::Table(table) => {
            let parts = table.iter().map(|(name, value)| Some(format!("{name}={}", text_of(value)?)));
            Some(parts.collect::<Option<Vec<_>>>()?.join(","))
        }
        Value::Boolean(_) | Value::Array(_) => None,
    }
}
