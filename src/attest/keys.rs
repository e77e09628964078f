//! Reads Ed25519 keys as OpenSSH and OpenSSL write them.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use ed25519_dalek::SigningKey;
pub use ed25519_dalek::VerifyingKey as PublicKey;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey};

use crate::error::hinted;
use crate::text::with_lf;

/// Far more than any key, and it ends the reading of a device.
const LARGEST_FILE: u64 = 64 << 10;

const MAKE_ONE: &str = "make one with `ssh-keygen -t ed25519 -N '' -f KEY`, or `openssl genpkey -algorithm ed25519`";

pub fn read_private_key(path: &Path) -> Result<SigningKey> {
    let text = read(path)?;
    let refusal = |cause: &str, hint: &str| Err(hinted(format!("{} {cause}", path.display()), hint));
    let in_openssh = ssh_key::PrivateKey::from_openssh(&text).ok();
    if text.contains("ENCRYPTED") || in_openssh.as_ref().is_some_and(ssh_key::PrivateKey::is_encrypted) {
        let hint = "take it off a copy with `ssh-keygen -p -N '' -f COPY`, or pass --key <(openssl pkey -in KEY)";
        return refusal("has a passphrase", hint);
    }
    if let Some(pair) = in_openssh.as_ref().and_then(|key| key.key_data().ed25519()) {
        return Ok(SigningKey::from_bytes(&pair.private.to_bytes()));
    }
    match SigningKey::from_pkcs8_pem(&text) {
        Ok(key) => Ok(key),
        Err(_) if public_key(&text).is_some() => refusal("is a public key", "signing takes the private one"),
        Err(_) => refusal("is not a private Ed25519 key in OpenSSH or PEM form", MAKE_ONE),
    }
}

pub fn read_public_key(path: &Path) -> Result<PublicKey> {
    let text = read(path)?;
    let cause = if text.contains("PRIVATE KEY") {
        "is a private key"
    } else {
        "is not one public Ed25519 key in OpenSSH or PEM form"
    };
    let hint = "give the .pub file of an OpenSSH key, or what `openssl pkey -pubout -in KEY` prints";
    public_key(&text).ok_or_else(|| hinted(format!("{} {cause}", path.display()), hint))
}

fn public_key(text: &str) -> Option<PublicKey> {
    match ssh_key::PublicKey::from_openssh(text) {
        // The rest of the file would pass for the first key's comment.
        Ok(_) if text.lines().count() > 1 => None,
        Ok(key) => PublicKey::from_bytes(&key.key_data().ed25519()?.0).ok(),
        Err(_) => PublicKey::from_public_key_pem(text).ok(),
    }
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    Ok(with_lf(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim()))
}
