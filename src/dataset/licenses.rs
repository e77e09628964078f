//! The licence names that the Hugging Face Hub and SPDX share.

/// As SPDX spells them. The Hub takes the same in lower case, and refuses an upload that names one it does not know.
const SHARED: &str = "AFL-3.0 AGPL-3.0 Apache-2.0 Artistic-2.0 BSD-2-Clause BSD-3-Clause BSD-3-Clause-Clear BSL-1.0 \
    CC-BY-2.0 CC-BY-2.5 CC-BY-3.0 CC-BY-4.0 CC-BY-NC-2.0 CC-BY-NC-3.0 CC-BY-NC-4.0 CC-BY-NC-ND-3.0 CC-BY-NC-ND-4.0 \
    CC-BY-NC-SA-2.0 CC-BY-NC-SA-3.0 CC-BY-NC-SA-4.0 CC-BY-ND-4.0 CC-BY-SA-3.0 CC-BY-SA-4.0 CC0-1.0 \
    CDLA-Permissive-1.0 CDLA-Permissive-2.0 CDLA-Sharing-1.0 ECL-2.0 EPL-1.0 EPL-2.0 EUPL-1.1 GPL-2.0 GPL-3.0 ISC \
    LGPL-2.1 LGPL-3.0 MIT MPL-2.0 MS-PL NCSA OSL-3.0 PostgreSQL Unlicense WTFPL Zlib";

/// Accepts any case, and spaces for hyphens, as in `CC BY 4.0`.
pub fn spdx_id(license: &str) -> Option<&'static str> {
    let spelt = license.split_whitespace().collect::<Vec<_>>().join("-");
    SHARED.split(' ').find(|id| id.eq_ignore_ascii_case(&spelt))
}

/// For the `license` key of a dataset card.
pub fn hub_id(license: &str) -> String {
    spdx_id(license).unwrap_or(if license.trim().is_empty() { "unknown" } else { "other" }).to_ascii_lowercase()
}
