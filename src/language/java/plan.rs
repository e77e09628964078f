//! The steps that compile a program, or code together with its tests, and the command that starts it.

use super::harness;
use super::jdk::{CLASS_PATH, JAVAC};
use super::tokens::DIALECT;
use crate::code::braced::{Item, ItemKind, Source};
use crate::code::edited;
use crate::exec::{Build, PRODUCTS, Shortcut};
use crate::language::support::{Files, NoPlan, Plan, Sources, as_argument, step};

const WARM_COMPILER: &str = include_str!("WarmCompiler.java");

/// A JVM that starts quickly, reserves little, and writes nothing outside its folder.
const SMALL_JVM: [&str; 6] = [
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:ReservedCodeCacheSize=48m",
    "-XX:CompressedClassSpaceSize=48m",
    "-Xms16m",
    "-Dfile.encoding=UTF-8",
];
const COMPILER_JVM: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-Xmx768m"];

/// No annotation processor runs, and joining strings costs a program nothing at its start.
const COMPILER_OPTIONS: [&str; 3] = ["-proc:none", "-XDstringConcat=inline", "-implicit:none"];

pub fn program(sources: Sources) -> Plan {
    let files = sources_by_type(sources.root, &[]);
    let texts = [sources.main_text()].into_iter().chain(files.values().map(String::as_str));
    let started = texts.map(|text| Source::read(text, &DIALECT)).find_map(|source| {
        let class = main_class(&source)?;
        Some(package_of(&source).map_or(class.clone(), |package| format!("{package}.{class}")))
    });
    // With no `main`, the JVM says so.
    plan(sources, files, &[started.as_deref().unwrap_or("Main")], Vec::new())
}

/// The tests are a file of their own in the code's package. They have the code's imports, as if they followed it.
pub fn test_code(sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
    let marks = sources.marks;
    let code = Source::read(sources.main_text(), &DIALECT);
    let tests = harness::in_class(&Source::read(tests, &DIALECT), marks);
    let tests = Source::read(&tests, &DIALECT);
    let no_main = || NoPlan::Unfit("no test ran: the tests have no `main`, and JUnit is not supported".to_owned());
    let started = main_class(&tests).ok_or_else(no_main)?;
    let own_types: Vec<_> = types(&tests).map(|item| item.name).collect();
    let mut files = sources_by_type(sources.root, &own_types);

    let (mut text, assertions) = harness::reporting(&tests, marks);
    let package = package_of(&tests).or_else(|| package_of(&code));
    let package_line = package.as_ref().map(|name| format!("package {name};")).unwrap_or_default();
    if package_of(&tests).is_none() {
        let imports = code.imports().filter(|item| code.word(item.tokens.start) == "import");
        let wanted = imports.filter(|item| {
            let last = code.word(item.tokens.end.saturating_sub(2));
            let is_imported = |own: &Item| tests.word(own.tokens.end.saturating_sub(2)) == last;
            last == "*" && !tests.imports().any(is_imported)
                || tests.mentions(last) && !tests.imports().any(is_imported) && !own_types.contains(&last)
        });
        let lent: String = wanted.map(|item| code.on_one_line(item.tokens.clone())).collect();
        let usual = if tests.imports().next().is_none() { "import java.util.*;" } else { "" };
        text = format!("{package_line}{lent}{usual}{text}");
    }
    let file = public_type(&tests).map_or(marks.tests_name(), |name| format!("{}/{name}", marks.tests_name()));
    files.insert(format!("{file}.java"), text);
    files.insert(format!("{}.java", marks.name), package_line + &harness::class(marks, &started, assertions.len()));
    let harness = package.map_or(marks.name.clone(), |package| format!("{package}.{}", marks.name));
    Ok(plan(sources, files, &["-ea", &harness], assertions))
}

fn types<'s, 'a>(source: &'s Source<'a>) -> impl Iterator<Item = &'s Item<'a>> {
    source.items.iter().filter(|item| item.kind == ItemKind::Type)
}

fn public_type<'a>(source: &Source<'a>) -> Option<&'a str> {
    types(source).find(|item| item.header().any(|index| source.word(index) == "public")).map(|item| item.name)
}

fn package_of(source: &Source) -> Option<String> {
    let line = source.imports().find(|item| source.word(item.tokens.start) == "package")?;
    Some(line.tokens.clone().skip(1).map(|index| source.word(index)).filter(|word| *word != ";").collect())
}

fn main_class(source: &Source) -> Option<String> {
    let is_main = |member: &Item| member.kind == ItemKind::Function && member.name == "main";
    let with_main: Vec<_> =
        types(source).filter(|item| item.members.iter().any(is_main)).map(|item| item.name).collect();
    let preferred = [public_type(source), Some("Main")].into_iter().flatten().find(|name| with_main.contains(name));
    preferred.or(with_main.first().copied()).map(str::to_owned)
}

/// The source files, each named after its public type as the compiler demands, and without the types in `replaced`.
fn sources_by_type(root: &Files, replaced: &[&str]) -> Files {
    let mut files = Files::new();
    for (path, text) in root.iter().filter(|(path, _)| path.ends_with(".java")) {
        let source = Source::read(text, &DIALECT);
        let gone = types(&source).filter(|item| replaced.contains(&item.name));
        let text = edited(text, gone.map(|item| source.blanked(item.tokens.clone())).collect());
        let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
        let demanded = public_type(&Source::read(&text, &DIALECT)).map(|name| format!("{folder}{name}.java"));
        let is_free = |demanded: &String| !root.contains_key(demanded) && !files.contains_key(demanded);
        let is_fit = |demanded: &String| demanded.len() < folder.len() + 200;
        files.insert(demanded.filter(is_free).filter(is_fit).unwrap_or_else(|| path.clone()), text);
    }
    files
}

/// `start` ends with the main class.
fn plan(sources: Sources, files: Files, start: &[&str], assertions: Vec<String>) -> Plan {
    let libraries = sources.toolchain.fact(CLASS_PATH);
    let class_path = [&[PRODUCTS.to_owned(), ".".to_owned()], libraries].concat().join(":");
    let heap = format!("-Xmx{}m", (sources.limits.memory_mib * 3 / 4).max(16));
    let mut command = step([sources.executable().as_str()].into_iter().chain(SMALL_JVM));
    command.extend(sources.flags.iter().filter(|flag| *flag == "--enable-preview").cloned());
    command.extend(step([&heap, "-Djava.io.tmpdir=.", "-cp", &class_path].iter().chain(start).copied()));
    Plan { build: build(sources, files), commands: vec![command], files: sources.root.clone(), assertions }
}

fn build(sources: Sources, files: Files) -> Build {
    let jvm = || SMALL_JVM.into_iter().chain(COMPILER_JVM);
    let class_path = [&[PRODUCTS.to_owned()], sources.toolchain.fact(CLASS_PATH)].concat().join(":");
    let mut options = step(COMPILER_OPTIONS.into_iter().chain(["-cp", &class_path]));
    options.extend_from_slice(sources.flags);

    let mut javac = sources.toolchain.fact(JAVAC).to_vec();
    javac.extend(jvm().map(|option| format!("-J{option}")));
    javac.extend(step(["-encoding", "UTF-8", "-d", PRODUCTS]).into_iter().chain(options.clone()));
    javac.extend(files.keys().map(|path| as_argument(path)));

    // Other flags could set something that outlasts the request, or load code into the compiler.
    let is_harmless =
        |flag: &String| flag.starts_with("-Xlint") || ["-Werror", "-nowarn", "-g"].contains(&flag.as_str());
    let shortcut = sources.flags.iter().all(is_harmless).then(|| Shortcut::Warm {
        files: Files::from([("WarmCompiler.java".to_owned(), WARM_COMPILER.to_owned())]),
        start: step([sources.executable().as_str()].into_iter().chain(jvm()).chain(["WarmCompiler.java"])),
        request: [options.len().to_string()]
            .into_iter()
            .chain(options)
            .chain(files.iter().flat_map(|(path, text)| [path.clone(), text.clone()]))
            .collect(),
    });
    Build { shortcut, ..sources.build(files, vec![javac]) }
}
