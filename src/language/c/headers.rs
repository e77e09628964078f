//! What the headers that a source includes say about the libraries that it needs.

use crate::code::braced::{Source, WordList, is_directive};
use crate::language::finding::between;
use crate::language::support::Files;
use crate::relative_path::file_name;

/// The headers of the two standards that programs commonly include. They can be included in any order.
const STANDARD: WordList = WordList(
    "ctype.h errno.h float.h inttypes.h limits.h math.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h \
     string.h time.h algorithm any array bitset bits/stdc++.h cctype cfloat chrono climits cmath complex cstddef \
     cstdint cstdio cstdlib cstring ctime deque fstream functional iomanip iostream iterator limits list map memory \
     numeric optional queue random regex set sstream stack stdexcept string string_view tuple unordered_map \
     unordered_set utility variant vector",
);

/// Headers of other systems, which no package provides here.
const FOREIGN: WordList = WordList("conio.h windows.h dos.h io.h process.h tchar.h stdafx.h iostream.h");

/// How the name of a header starts, and what a program that includes it is linked with.
const LIBRARIES: [(&str, &str); 6] = [
    ("openssl/ssl", "-lssl"),
    ("openssl/", "-lcrypto"),
    ("gmpxx.h", "-lgmpxx"),
    ("gmp", "-lgmp"),
    ("zlib.h", "-lz"),
    ("pthread.h", "-pthread"),
];

/// GCC's `<cmath>` has the mathematical special functions, whose templates it instantiates for every program, also
/// from a precompiled header. That is a sixth of the time for a small one. This leaves them out and keeps what they
/// include, for code that names none of them.
const WITHOUT_SPECIAL_FUNCTIONS: &str = "#ifdef __cplusplus\n#define _GLIBCXX_BITS_SPECFUN_H\n#endif\nINCLUDES\
    #if defined _GLIBCXX_CMATH && _GLIBCXX_USE_STD_SPEC_FUNCS\n\
    #include <bits/stl_algobase.h>\n#include <limits>\n#include <type_traits>\n#endif\n";
const SPECIAL_FUNCTIONS: [&str; 12] = [
    "airy",
    "beta",
    "cyl_",
    "ellint",
    "expint",
    "hermite",
    "hyperg",
    "laguerre",
    "legendre",
    "special_f",
    "sph_",
    "zeta",
];

/// The header that a directive includes.
pub fn included(directive: &str) -> Option<&str> {
    let rest = directive.strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
    between(rest, "<", ">").filter(|_| rest.starts_with('<')).or_else(|| between(rest, "\"", "\""))
}

/// The standard headers that `source` includes before anything that could change their meaning, in order of name.
pub fn leading_standard<'a>(source: &Source<'a>) -> Vec<&'a str> {
    let mut headers = Vec::new();
    let mut index = 0;
    while let Some(token) = source.tokens.get(index) {
        let is_bracketed = is_directive(token) && token.text.contains('<');
        match included(token.text).filter(|header| is_bracketed && STANDARD.has(header)) {
            Some(header) => headers.push(header),
            None if source.has_at(index, &["using", "namespace", "std", ";"]) => index += 3,
            None => break,
        }
        index += 1;
    }
    headers.sort_unstable();
    headers.dedup();
    headers
}

/// The text of one header that includes all of `headers`, for a build of `files`.
pub fn to_precompile(headers: &[&str], files: &Files) -> String {
    let includes: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    let names_special_function = files.values().any(|text| SPECIAL_FUNCTIONS.iter().any(|name| text.contains(name)));
    if names_special_function { includes } else { WITHOUT_SPECIAL_FUNCTIONS.replace("INCLUDES", &includes) }
}

/// What to link `files` with.
pub fn link_options(files: &Files) -> Vec<&'static str> {
    let headers: Vec<_> = files.values().flat_map(|text| text.lines()).filter_map(|it| included(it.trim())).collect();
    let needed = LIBRARIES.iter().filter(|(start, _)| headers.iter().any(|header| header.starts_with(start)));
    needed.map(|(_, option)| *option).chain(["-lm"]).collect()
}

pub fn missing_library(errors: &str, files: &Files) -> Option<String> {
    if let Some((_, rest)) = errors.split_once("cannot find -l") {
        return Some(format!("lib{}", rest.split([':', ' ', '\n']).next()?));
    }
    let of_gcc = between(errors, "fatal error: ", ": No such file or directory");
    let header = of_gcc.or_else(|| between(errors, "fatal error: '", "' file not found"))?;
    // `"stack.h"` is a file that the case lacks, `<stdoi.h>` a slip of the pen, and `<iostream>` not C. None can be
    // installed.
    let is_quoted = !header.contains('/') && files.values().any(|text| text.contains(&format!("\"{header}\"")));
    let is_own = is_quoted || files.keys().any(|path| file_name(path) == file_name(header));
    let is_slip = STANDARD.0.split(' ').any(|standard| {
        let distance = strsim::damerau_levenshtein(standard, &header.to_lowercase());
        standard != header && (distance <= 1 && header.len() > 6 || standard.strip_suffix(".h") == Some(header))
    });
    let is_path = header.starts_with(['/', '.']);
    (!is_own && !is_slip && !is_path && !STANDARD.has(header) && !FOREIGN.has(header)).then(|| header.to_owned())
}
