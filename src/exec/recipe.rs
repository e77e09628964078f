//! How a program is made before it runs. A [`Build`] is plain data, so that it can be cached by and sent to a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::toolchain::Toolchain;

/// A build's steps write what the program needs into this folder. The program finds it there, and cannot change it.
pub const PRODUCTS: &str = ".caseforge/built";
/// Where the steps of a shortcut find the products of its preparation.
pub const PREPARED: &str = ".caseforge/prepared";

/// A program, by an absolute path or by one in the working folder, and its arguments.
pub type Step = Vec<String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub toolchain: Arc<Toolchain>,
    /// All that the working folder of the steps holds at the start, by path.
    pub files: BTreeMap<String, String>,
    /// They run in order, in the sandbox, until one fails. A language that needs no compiler has none.
    pub steps: Vec<Step>,
    pub shortcut: Option<Shortcut>,
}

/// A faster way to the same products. If it does not succeed the steps run after all, so it decides no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shortcut {
    /// Other steps, which use what many builds share, such as a precompiled header.
    Prepared { files: BTreeMap<String, String>, preparation: Vec<Step>, steps: Vec<Step> },
    /// A compiler that stays running, in a folder that holds `files`. Its standard input is a socket. It is sent
    /// `request`, and answers with the path and the contents of each product, or with nothing if it fails.
    Warm { files: BTreeMap<String, String>, start: Step, request: Vec<String> },
}

impl Build {
    /// Of what it makes, given its toolchain.
    pub(super) fn digest(&self) -> [u8; 32] {
        let described = serde_json::to_vec(&(&self.toolchain.executable, &self.files, &self.steps));
        Sha256::digest(described.unwrap_or_default()).into()
    }
}
