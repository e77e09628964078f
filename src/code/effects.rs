//! Which top-level values a statement alters through the functions that it calls, as `register("mi", 1609)` may.

use foldhash::{HashMap, HashSet};

use super::module::Module;
use super::names::{assigns, parameters, simple_statements};
use super::token::{Token, TokenKind, after_brackets, arguments_of, is_variable, text_at};

/// Methods of the standard containers that alter them.
#[rustfmt::skip]
const ALTERING_METHODS: [&str; 16] = [
    "add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "insert", "pop", "popitem", "popleft",
    "remove", "reverse", "setdefault", "sort", "update",
];

/// Functions of the standard library that alter their first argument.
#[rustfmt::skip]
const ALTERING_FUNCTIONS: [&str; 11] = [
    "delattr", "heapify", "heappop", "heappush", "heapreplace", "insort", "insort_left", "insort_right", "setattr",
    "setitem", "shuffle",
];

pub struct Effects<'m, 'a> {
    module: &'m Module<'a>,
    /// The statements that define each function and class.
    definitions: HashMap<&'a str, Vec<usize>>,
    /// By statement: the variables that its own text alters, be they global or local.
    altered: Vec<HashSet<&'a str>>,
}

impl<'m, 'a> Effects<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let mut definitions: HashMap<_, Vec<_>> = HashMap::default();
        for (index, statement) in module.statements.iter().enumerate() {
            if let Some(name) = statement.defines {
                definitions.entry(name).or_default().push(index);
            }
        }
        let altered = module.indices().map(|index| altered_by_text(module, index)).collect();
        Self { module, definitions, altered }
    }

    /// The top-level names that the statement's own text alters, when it runs or when it is called.
    pub fn own(&self, index: usize) -> impl Iterator<Item = &'a str> {
        let names = &self.module.statements[index].names;
        self.altered[index].iter().copied().filter(|name| names.reads.contains(name))
    }

    /// The top-level names that the statement alters by calling or by decorating.
    /// A call whose result is kept counts only if `is_for_its_effect` holds for the function.
    pub fn of_calls(&self, index: usize, is_for_its_effect: impl Fn(&str) -> bool) -> HashSet<&'a str> {
        let mut altered = HashSet::default();
        if self.module.statements[index].defines.is_some() {
            self.add_registrations(index, &mut altered);
            return altered;
        }
        for simple in self.module.lines(index).flat_map(|(_, line)| simple_statements(line)) {
            let value_start = simple.iter().rposition(assigns).map_or(0, |at| at + 1);
            // A comprehension may stand for a loop of calls.
            let call_start = value_start + usize::from(text_at(simple, value_start) == "[");
            let call = &simple[call_start.min(simple.len())..];
            if text_at(call, 1) == "(" && (value_start == 0 || is_for_its_effect(call[0].text)) {
                self.add_call(call, &mut altered);
            }
        }
        altered.extend(self.own(index));
        altered
    }

    fn add_call(&self, call: &[Token<'a>], altered: &mut HashSet<&'a str>) {
        self.add_reached(call[0].text, altered);
        let arguments = arguments_of(call);
        for &definition in self.definitions.get(call[0].text).into_iter().flatten() {
            for (position, parameter) in parameters(self.module.header(definition)).into_iter().enumerate() {
                if !self.altered[definition].contains(parameter) {
                    continue;
                }
                let by_keyword = arguments.iter().find(|it| text_at(it, 0) == parameter && text_at(it, 1) == "=");
                let argument = by_keyword.map(|it| &it[2..]).or(arguments.get(position).copied());
                altered.extend(argument.and_then(<[Token]>::first).map(|token| token.text));
            }
        }
    }

    /// Adds what `function` alters, itself or through those that it names.
    fn add_reached(&self, function: &'a str, altered: &mut HashSet<&'a str>) {
        let mut seen = HashSet::default();
        let mut pending = vec![function];
        while let Some(name) = pending.pop() {
            if !seen.insert(name) {
                continue;
            }
            for &definition in self.definitions.get(name).into_iter().flatten() {
                altered.extend(self.own(definition));
                pending.extend(self.module.statements[definition].reads());
            }
        }
    }

    /// A definition can enter itself in a table by a decorator, or by deriving from a class that lists its subclasses.
    fn add_registrations(&self, index: usize, altered: &mut HashSet<&'a str>) {
        let module = self.module;
        for decorator in module.decorators(index) {
            let root = text_at(decorator, 1);
            self.add_reached(root, altered);
            let is_imported = module.definition_of(root).is_some_and(|at| module.statements[at].is_import);
            if text_at(decorator, 2) == "." && !is_imported {
                altered.insert(root);
            }
        }
        if !module.is_class(index) {
            return;
        }
        let hooks = ["__init_subclass__", "__subclasses__", "metaclass"];
        if hooks.iter().any(|hook| module.source.contains(hook)) {
            for base in module.header(index)[2..].iter().filter(|token| self.definitions.contains_key(token.text)) {
                altered.insert(base.text);
                self.add_reached(base.text, altered);
            }
        }
    }
}

fn altered_by_text<'a>(module: &Module<'a>, index: usize) -> HashSet<&'a str> {
    let mut altered = HashSet::default();
    for simple in module.lines(index).flat_map(|(_, line)| simple_statements(line)) {
        let targets_end = match simple[0].text {
            "global" | "del" => simple.len(),
            _ => simple.iter().rposition(assigns).unwrap_or(0),
        };
        for at in (0..simple.len()).filter(|&at| simple[at].kind == TokenKind::Name) {
            let name = simple[at].text;
            if text_at(simple, at + 1) == "(" && ALTERING_FUNCTIONS.contains(&name) {
                altered.insert(text_at(simple, at + 2));
            }
            if !is_variable(simple, at) {
                continue;
            }
            let is_target = at < targets_end && simple[at].depth == 0;
            let has_member = matches!(text_at(simple, at + 1), "." | "[");
            let is_method_statement = at == 0 && has_member && targets_end == 0;
            if simple[0].text == "global" || is_target && has_member || is_method_statement || alters(&simple[at..]) {
                altered.insert(name);
            }
        }
    }
    altered
}

/// Whether the chain of attributes and subscripts after the first token ends in a method that alters its object.
fn alters(chain: &[Token]) -> bool {
    let mut at = 1;
    loop {
        match text_at(chain, at) {
            "." => at += 2,
            "[" => at = after_brackets(chain, at),
            "(" => return at > 1 && ALTERING_METHODS.contains(&chain[at - 1].text),
            _ => return false,
        }
    }
}
