//! Licences by their SPDX ids, and by the names that the Hugging Face Hub has for them.

/// As SPDX spells them. The Hub takes the same in lower case, and refuses an upload that names one it does not know.
const SHARED: &str = "AFL-3.0 Apache-2.0 Artistic-2.0 BSD-2-Clause BSD-3-Clause BSD-3-Clause-Clear BSL-1.0 \
    CC-BY-2.0 CC-BY-2.5 CC-BY-3.0 CC-BY-4.0 CC-BY-NC-2.0 CC-BY-NC-3.0 CC-BY-NC-4.0 CC-BY-NC-ND-3.0 CC-BY-NC-ND-4.0 \
    CC-BY-NC-SA-2.0 CC-BY-NC-SA-3.0 CC-BY-NC-SA-4.0 CC-BY-ND-4.0 CC-BY-SA-3.0 CC-BY-SA-4.0 CC0-1.0 \
    CDLA-Permissive-1.0 CDLA-Permissive-2.0 CDLA-Sharing-1.0 ECL-2.0 EPL-1.0 EPL-2.0 etalab-2.0 EUPL-1.1 EUPL-1.2 ISC \
    LPPL-1.3c MIT MPL-2.0 MS-PL NCSA OFL-1.1 OSL-3.0 PostgreSQL Unlicense WTFPL Zlib";

/// Each SPDX id that the Hub has another name for.
const RENAMED: [(&str, &str); 5] = [
    ("C-UDA-1.0", "c-uda"),
    ("LGPLLR", "lgpl-lr"),
    ("ODbL-1.0", "odbl"),
    ("ODC-By-1.0", "odc-by"),
    ("PDDL-1.0", "pddl"),
];

/// SPDX ends these with `-only` or `-or-later`, which the Hub does not tell apart.
const GNU: [(&str, &str); 10] = [
    ("AGPL-3.0", "agpl-3.0"),
    ("GFDL-1.1", "gfdl"),
    ("GFDL-1.2", "gfdl"),
    ("GFDL-1.3", "gfdl"),
    ("GPL-1.0", "gpl"),
    ("GPL-2.0", "gpl-2.0"),
    ("GPL-3.0", "gpl-3.0"),
    ("LGPL-2.0", "lgpl"),
    ("LGPL-2.1", "lgpl-2.1"),
    ("LGPL-3.0", "lgpl-3.0"),
];

/// The SPDX id and the Hub's. Accepts any case, and spaces for hyphens, as in `CC BY 4.0`.
fn ids_of(license: &str) -> Option<(String, String)> {
    let spelt = license.split_whitespace().collect::<Vec<_>>().join("-").replace('+', "-or-later");
    let shared = SHARED.split(' ').map(|id| (id.to_owned(), id));
    let renamed = RENAMED.map(|(id, on_hub)| (id.to_owned(), on_hub));
    let gnu = GNU.iter().flat_map(|(id, on_hub)| ["", "-only", "-or-later"].map(|end| (format!("{id}{end}"), *on_hub)));
    let (id, on_hub) = shared.chain(renamed).chain(gnu).find(|(id, _)| id.eq_ignore_ascii_case(&spelt))?;
    Some((id, on_hub.to_ascii_lowercase()))
}

pub fn spdx_id(license: &str) -> Option<String> {
    ids_of(license).map(|(id, _)| id)
}

/// For the `license` key of a dataset card: one for each licence of an expression such as `MIT OR Apache-2.0`.
pub fn hub_ids(license: &str) -> Vec<String> {
    if license.trim().is_empty() {
        return vec!["unknown".to_owned()];
    }
    let parts =
        license.split(" AND ").flat_map(|part| part.split(" OR ")).map(|part| part.trim_matches(['(', ')', ' ']));
    parts.map(|part| ids_of(part).map_or("other".to_owned(), |(_, on_hub)| on_hub)).collect()
}
