//! What is signed: an in-toto statement whose predicate is SLSA provenance.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::dataset::{Manifest, SourceRow, names};
use crate::pyjson::{self, Rules};

/// Fixes what the parameters below mean. Audits compare the statements of earlier releases with their own, so another
/// content takes another number.
const BUILD_TYPE: &str = "urn:caseforge:build:1";

/// Each part of a statement that must agree, with the finding if it does not.
const COMPARED: [(&str, &str); 7] = [
    ("/_type", "is not an in-toto statement"),
    ("/subject", "is about another dataset, or another build of this one"),
    ("/predicateType", "is not SLSA provenance"),
    ("/predicate/buildDefinition/buildType", "is of another kind of build"),
    ("/predicate/buildDefinition/externalParameters", "gives other options than the manifest"),
    ("/predicate/buildDefinition/internalParameters", "gives other toolchains or versions than the dataset"),
    ("/predicate/buildDefinition/resolvedDependencies", "gives other inputs than sources.jsonl"),
];

#[derive(Clone, Debug)]
pub struct Statement(Value);

impl Statement {
    /// The two digests are those that an audit recomputed.
    pub fn of<'a>(
        manifest: &Manifest,
        dataset_sha256: &str,
        sums_sha256: &str,
        sources: impl Iterator<Item = &'a SourceRow>,
    ) -> Self {
        let (mut inputs, mut toolchains) = (BTreeSet::new(), BTreeSet::new());
        for source in sources {
            inputs.insert((&source.path, &source.file_sha256));
            toolchains.insert(source.ran_on());
        }
        let resource = |name: &str, sha256: &str| json!({"name": name, "digest": {"sha256": sha256}});
        Self(json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [resource(names::SUMS, sums_sha256), resource("dataset_sha256", dataset_sha256)],
            "predicateType": "https://slsa.dev/provenance/v1",
            "predicate": {
                "buildDefinition": {
                    "buildType": BUILD_TYPE,
                    "externalParameters": {"options": manifest.options},
                    "internalParameters": {
                        "toolchains": toolchains,
                        "packages": manifest.packages,
                        "format_version": manifest.format_version,
                        "link_rules_version": manifest.link_rules_version,
                        "prompt_version": manifest.prompt_version,
                    },
                    "resolvedDependencies": Vec::from_iter(inputs.into_iter().map(|(path, sha256)| resource(path, sha256))),
                },
                "runDetails": {"builder": {"id": "urn:caseforge", "version": {"caseforge": manifest.caseforge_version}}},
            },
        }))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_string().into_bytes()
    }

    /// The error says how the signed payload differs.
    pub fn compare_with(&self, payload: &[u8]) -> Result<(), String> {
        // Readers disagree on which of two equal keys counts.
        let text = str::from_utf8(payload).ok().filter(|text| pyjson::parse(text, Rules::Unambiguous).is_ok());
        let signed: Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        match COMPARED.iter().find(|(part, _)| signed.pointer(part) != self.0.pointer(part)) {
            Some((_, difference)) => Err(format!("the attestation {difference}")),
            None => Ok(()),
        }
    }
}
