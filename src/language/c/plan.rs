//! The steps that compile and link a program, or code together with its tests.

use super::compiler::{COMPILE_OPTIONS, LINK_OPTIONS};
use super::family::Family;
use super::{harness, headers};
use crate::code::braced::{ItemKind, Source, is_directive};
use crate::code::edited;
use crate::exec::{Build, PREPARED, PRODUCTS, Shortcut, Step};
use crate::language::support::{Files, NoPlan, Plan, Sources, as_argument, step};
use crate::relative_path::file_name;

const COMMON_HEADERS: &str = "common.h";

pub fn program(family: &Family, sources: Sources) -> Plan {
    let code = Source::read(sources.main_text(), family.dialect);
    let mut files = sources.root.clone();
    drop_other_mains(family, sources, &mut files, sources.main_file);
    let build = build(family, sources, files, sources.main_file, None, &headers::leading_standard(&code));
    plan(sources, build, Vec::new())
}

/// The code is included in front of the tests, which so see all of it. Tests that include a header of the case are
/// linked with the code instead.
pub fn test_code(family: &Family, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
    let language = sources.language;
    let mut files = sources.root.clone();
    drop_other_mains(family, sources, &mut files, "");
    let main_file = sources.main_file;
    let tests = without_include_of(&Source::read(tests, family.dialect), main_file);
    let tests = Source::read(&tests, family.dialect);
    let includes_own_header = tests
        .tokens
        .iter()
        .filter_map(|token| headers::included(token.text))
        .any(|header| files.keys().any(|path| file_name(path) == file_name(header) && !language.is_unit(path)));
    let included = (!includes_own_header || !language.is_unit(main_file)).then_some(main_file);

    let reporting = harness::reporting(&tests, &format!("tests.{}", language.extension()), sources.marks)?;
    let code = Source::read(sources.main_text(), family.dialect);
    let mut unit = reporting.harness;
    if let Some(path) = included {
        unit += &format!("#include \"{path}\"\n");
        // A macro of the code must not rewrite the language, or what the tests define, under the tests.
        let macros = code.items.iter().filter(|item| is_directive(&code.tokens[item.tokens.start]));
        for name in macros.map(|item| item.name).filter(|name| !name.is_empty()) {
            let is_function = code.items.iter().any(|item| item.kind == ItemKind::Function && item.name == name);
            // Tests that spell `signed main` count on `#define int long long`.
            let is_expected = is_often_defined(name)
                || name == "int"
                    && !(0..tests.tokens.len()).any(|at| tests.has_at(at, &["int", "main"]))
                    && tests.mentions("main");
            if family.dialect.keywords.has(name) && !is_expected || is_function || tests.definition(name).is_some() {
                unit += &format!("#undef {name}\n");
            }
        }
    }
    unit += "#undef NDEBUG\n#undef assert\n#undef main\n#include <assert.h>\n";
    unit += &reporting.tests;
    let unit_path = format!("{}.{}", sources.marks.name, language.extension());
    files.insert(unit_path.clone(), unit);
    let common = if included.is_some() { headers::leading_standard(&code) } else { Vec::new() };
    let flags = [sources.flags, &["-Wl,--wrap=main".to_owned()]].concat();
    let sources = Sources { flags: &flags, ..sources };
    Ok(plan(sources, build(family, sources, files, &unit_path, included, &common), reporting.assertions))
}

/// Old C has no such words, so its programs define them.
fn is_often_defined(keyword: &str) -> bool {
    matches!(keyword, "bool" | "true" | "false" | "NULL")
}

fn plan(sources: Sources, build: Build, assertions: Vec<String>) -> Plan {
    Plan { build, commands: vec![vec![program_path()]], files: sources.root.clone(), assertions }
}

fn program_path() -> String {
    format!("{PRODUCTS}/program")
}

fn without_include_of(tests: &Source, path: &str) -> String {
    let includes = |index: &usize| headers::included(tests.word(*index)).map(file_name) == Some(file_name(path));
    edited(tests.text, (0..tests.tokens.len()).filter(includes).map(|index| tests.blanked(index..index + 1)).collect())
}

/// Takes `main` out of every file but `kept`, since a program can have only one.
fn drop_other_mains(family: &Family, sources: Sources, files: &mut Files, kept: &str) {
    let has_main = |text: &str| Source::read(text, family.dialect).definition("main").is_some();
    if !kept.is_empty() && !files.get(kept).is_some_and(|text| has_main(text)) {
        return;
    }
    for (_, text) in files.iter_mut().filter(|(path, _)| *path != kept && sources.language.is_source(path)) {
        let source = Source::read(text, family.dialect);
        let mains = source.items.iter().filter(|item| item.kind == ItemKind::Function && item.name == "main");
        *text = edited(text, mains.map(|main| source.blanked(main.tokens.clone())).collect());
    }
}

/// `first` is the unit that starts with `common_headers`. `included` is a file that is no unit of its own.
fn build(
    family: &Family,
    sources: Sources,
    files: Files,
    first: &str,
    included: Option<&str>,
    common_headers: &[&str],
) -> Build {
    let compiler = sources.executable();
    let (link_flags, flags): (Vec<_>, Vec<_>) = sources.flags.iter().cloned().partition(|flag| is_for_linker(flag));
    let mut compile = step([&compiler, "-pipe", "-fdiagnostics-color=never", "-iquote", "."]);
    compile.extend(sources.toolchain.fact(COMPILE_OPTIONS).iter().chain(&flags).cloned());

    let all_included: Vec<_> = files.values().flat_map(|it| it.lines()).filter_map(headers::included).collect();
    let is_included = |path: &str| Some(path) == included || all_included.contains(&path);
    let others = files.keys().filter(|path| sources.language.is_unit(path) && *path != first && !is_included(path));
    let units: Vec<_> = [first].into_iter().chain(others.map(String::as_str)).collect();
    let object = |number: usize| format!("{PRODUCTS}/{number}.o");
    let compiling = |number: usize, extra: &[&str]| -> Step {
        let own = step(["-x", family.compiler_language, "-c", &as_argument(units[number]), "-o", &object(number)]);
        [compile.clone(), step(extra.iter().copied()), own].concat()
    };
    let mut link_options: Step = sources.toolchain.fact(LINK_OPTIONS).iter().chain(&link_flags).cloned().collect();
    link_options.extend(step(headers::link_options(&files)));
    if !flags.iter().any(|flag| flag.contains("lto")) && sources.toolchain.version.starts_with("gcc") {
        link_options.push("-fno-use-linker-plugin".to_owned());
    }
    let linking =
        |inputs: Step| [compile.clone(), step(["-o", &program_path()]), inputs, link_options.clone()].concat();
    let link = linking((0..units.len()).map(object).collect());
    let steps: Vec<_> = (0..units.len()).map(|number| compiling(number, &[])).chain([link]).collect();

    // With `-I`, a file of the case could stand in for a standard header.
    let keeps_headers = !flags.iter().any(|flag| flag.starts_with("-I") || flag.starts_with("-i"));
    let shortcut = (keeps_headers && !common_headers.is_empty()).then(|| {
        let as_header = format!("{}-header", family.compiler_language);
        let product = format!("{PRODUCTS}/{COMMON_HEADERS}.gch");
        let prepared = ["-include", &format!("{PREPARED}/{COMMON_HEADERS}")];
        let mut steps = match units[..] {
            // One step is quicker, but its errors name a temporary file, so it serves only here.
            [only] => vec![linking(step(prepared.into_iter().chain([
                "-x",
                family.compiler_language,
                &as_argument(only),
                "-x",
                "none",
            ])))],
            _ => [&[compiling(0, &prepared)], &steps[1..]].concat(),
        };
        // Reading the mathematics library is a fifth of linking. If code needs it after all, this fails.
        if !files.values().any(|text| text.contains("math")) {
            steps.iter_mut().for_each(|step| step.retain(|word| word != "-lm"));
        }
        Shortcut::Prepared {
            files: Files::from([(COMMON_HEADERS.to_owned(), headers::to_precompile(common_headers, &files))]),
            preparation: vec![[compile.clone(), step(["-x", &as_header, COMMON_HEADERS, "-o", &product])].concat()],
            steps,
        }
    });
    Build { shortcut, ..sources.build(files, steps) }
}

fn is_for_linker(flag: &str) -> bool {
    ["-l", "-L", "-Wl,"].iter().any(|start| flag.starts_with(start))
}
