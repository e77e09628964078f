//! Puts together the Python programs that make mutants and inputs.

use std::sync::LazyLock;

use crate::suite::{CHANNEL, LITERALS, definitions};

const CHANGES: (&str, &str) = ("changes", include_str!("python/changes.py"));

pub static MUTANTS: LazyLock<String> = LazyLock::new(|| definitions(&[CHANNEL], include_str!("python/mutants.py")));
pub static WRAPPING: LazyLock<String> =
    LazyLock::new(|| definitions(&[LITERALS, CHANGES], include_str!("python/wrapping.py")));
pub static EXPLORING: LazyLock<String> = LazyLock::new(|| {
    let modules = [
        CHANNEL,
        LITERALS,
        CHANGES,
        ("properties", include_str!("python/properties.py")),
        ("drawing", include_str!("python/drawing.py")),
        ("number_domain", include_str!("python/number_domain.py")),
        ("text_domain", include_str!("python/text_domain.py")),
        ("relations", include_str!("python/relations.py")),
        ("domains", include_str!("python/domains.py")),
        ("reference", include_str!("python/reference.py")),
        ("variety", include_str!("python/variety.py")),
    ];
    definitions(&modules, include_str!("python/exploring.py"))
});
pub const LENIENT_CHECKER: &str = include_str!("python/lenient_checker.py");
