//! Puts an answer that is only methods back into their class.

use crate::code::{Module, edited, indented, lex, parameters};

/// The class of `task` with the answer's methods in place of its own, after the answer's imports. `None` unless the
/// answer is only methods and imports, and exactly one class has any of those methods.
pub fn in_their_class(answer: &str, task: &str) -> Option<String> {
    if !answer.contains("self") && !answer.contains("cls") {
        return None;
    }
    let flush = indented(answer, "");
    let own = Module::parse(&flush);
    let (imports, methods): (Vec<_>, Vec<_>) = own.indices().partition(|&index| own.statements[index].is_import);
    let names: Vec<_> = methods.iter().map(|&index| method_name(&own, index)).collect::<Option<_>>()?;

    let task = Module::parse(task);
    let has_one = |&index: &usize| task.is_class(index) && task.methods(index).iter().any(|it| names.contains(it));
    let [class] = task.indices().filter(has_one).collect::<Vec<_>>()[..] else { return None };
    if names.iter().any(|name| task.definition_of(name).is_some()) {
        return None;
    }
    let text = task.text(class);
    let lexed = lex(&text);
    let first_member = lexed.of(lexed.lines.iter().find(|line| line.indent > 0)?)[0].start;
    let (header, body) = text.split_at(text[..first_member].rfind('\n')? + 1);

    // Every member of a name goes, so that a property's getter and setter are replaced together.
    let body = indented(body, "");
    let members = Module::parse(&body);
    let replaced = members.statements.iter().filter(|it| it.defines.is_some_and(|name| names.contains(&name)));
    let mut is_first = true;
    let new_methods = own.render(methods);
    let edits = replaced.map(|member| {
        let new = if std::mem::take(&mut is_first) { new_methods.trim_end() } else { "" };
        (member.span.clone(), new.to_owned())
    });
    let body = edited(&body, edits.collect());
    Some(format!("{}{header}{}\n", own.render(imports), indented(&body, "    ").trim_end()))
}

/// Whether code at the first column has a method, and nothing else but imports.
pub fn is_only_methods(code: &str) -> bool {
    let module = Module::parse(code);
    let mut own = module.indices().filter(|&index| !module.statements[index].is_import).peekable();
    own.peek().is_some() && own.all(|index| method_name(&module, index).is_some())
}

fn method_name<'a>(module: &Module<'a>, index: usize) -> Option<&'a str> {
    let takes_instance = matches!(parameters(module.header(index)).first(), Some(&("self" | "cls")));
    module.statements[index].defines.filter(|_| takes_instance && !module.is_class(index))
}
