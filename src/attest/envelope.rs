//! The Dead Simple Signing Envelope (DSSE), version 1.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use ed25519_dalek::{Signature, Signer, SigningKey};
use serde::{Deserialize, Serialize};

use super::keys::PublicKey;
use crate::digest::{Digest, hex};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signed>,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    /// Only a hint, which the signature does not cover.
    #[serde(default)]
    keyid: Option<String>,
    sig: String,
}

/// One line of JSON.
pub fn seal(payload: &[u8], key: &SigningKey) -> serde_json::Result<String> {
    let sig = BASE64_STANDARD.encode(key.sign(&signed_bytes(payload)).to_bytes());
    let signatures = vec![Signed { keyid: Some(key_id(&key.verifying_key())), sig }];
    let envelope = Envelope { payload_type: PAYLOAD_TYPE.into(), payload: BASE64_STANDARD.encode(payload), signatures };
    Ok(serde_json::to_string(&envelope)? + "\n")
}

/// The payload, if `key` has signed it.
pub fn open(envelope: &[u8], key: &PublicKey) -> Result<Vec<u8>, String> {
    let envelope: Envelope =
        serde_json::from_slice(envelope).map_err(|error| format!("the attestation is not a DSSE envelope: {error}"))?;
    if envelope.payload_type != PAYLOAD_TYPE {
        return Err(format!("the attestation's payload is not of the type {PAYLOAD_TYPE}"));
    }
    let payload = decoded(&envelope.payload).ok_or("the attestation's payload is not Base64")?;
    let mut signatures =
        envelope.signatures.iter().filter_map(|signed| Signature::from_slice(&decoded(&signed.sig)?).ok());
    let message = signed_bytes(&payload);
    if signatures.any(|signature| key.verify_strict(&message, &signature).is_ok()) {
        Ok(payload)
    } else {
        Err("the attestation was not signed with this key, or was changed afterwards".into())
    }
}

fn decoded(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).ok()
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len()).as_bytes(), payload].concat()
}

/// As securesystemslib computes it, whose verifier tries a key only on a signature with that id.
fn key_id(key: &PublicKey) -> String {
    let description =
        format!(r#"{{"keytype":"ed25519","keyval":{{"public":"{}"}},"scheme":"ed25519"}}"#, hex(key.as_bytes()));
    Digest::of(description).to_string()
}
