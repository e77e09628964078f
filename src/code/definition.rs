//! What a function or class looks like from outside: its signature, and what kind of class it is.

use super::module::Module;
use super::names::{assigns, defined_name};
use super::token::{Token, TokenKind, text_at};

impl<'a> Module<'a> {
    /// A definition's `def` or `class` line, up to its colon.
    pub fn signature(&self, index: usize) -> Option<&'a str> {
        self.statements[index].defines?;
        self.up_to_colon(self.header(index))
    }

    fn up_to_colon(&self, header: &[Token]) -> Option<&'a str> {
        let colon = header.iter().find(|token| token.depth == 0 && token.text == ":")?;
        Some(&self.source[header[0].start..colon.end()])
    }

    /// A function up to the end of its docstring, which only imports may precede.
    pub fn through_docstring(&self, index: usize) -> Option<&'a str> {
        let margin = self.lines(index).next()?.0;
        let mut body = self.lines(index).filter(|(indent, _)| *indent > margin).map(|(_, line)| line);
        match body.find(|line| !matches!(line[0].text, "import" | "from"))? {
            [docstring] if docstring.kind == TokenKind::String && margin == 0 => {
                Some(&self.source[self.statements[index].span.start..docstring.end()])
            }
            _ => None,
        }
    }

    /// The lines that stand directly in a class's body.
    fn members(&self, class: usize) -> Vec<&[Token<'a>]> {
        let mut lines = self.lines(class).skip_while(|(_, line)| line[0].text == "@").skip(1).peekable();
        let body_margin = lines.peek().map_or(0, |(indent, _)| *indent);
        lines.filter(|(indent, _)| *indent == body_margin).map(|(_, line)| line).collect()
    }

    pub fn methods(&self, class: usize) -> Vec<&'a str> {
        self.members(class).into_iter().filter_map(defined_name).collect()
    }

    pub fn has_public_methods(&self, class: usize) -> bool {
        self.methods(class).iter().any(|name| !name.starts_with('_'))
    }

    /// Whether a class is an exception, also through a base that the module defines.
    pub fn is_exception(&self, class: usize) -> bool {
        self.has_base(class, |base| {
            ["Error", "Exception", "Warning", "ExceptionGroup"].iter().any(|it| base.ends_with(it))
        })
    }

    pub fn is_enum(&self, class: usize) -> bool {
        self.has_base(class, |base| base.ends_with("Enum") || base.ends_with("Flag"))
    }

    fn has_base(&self, mut class: usize, is_wanted: fn(&str) -> bool) -> bool {
        while self.is_class(class) {
            let bases = || self.header(class).iter().filter(|token| token.depth == 1 && token.is_identifier());
            if bases().any(|base| is_wanted(base.text)) {
                return true;
            }
            match bases().filter_map(|base| self.definition_of(base.text)).find(|&base| base < class) {
                Some(base) => class = base,
                None => break,
            }
        }
        false
    }

    /// A class without its methods' bodies and its private methods: what someone needs who is to write it.
    /// It names those attributes of its instances for which `is_used_outside` holds.
    pub fn class_outline(&self, class: usize, is_used_outside: impl Fn(&str) -> bool) -> Option<String> {
        let line_text = |line: &[Token]| &self.source[line[0].start..line[line.len() - 1].end()];
        let mut outline = String::new();
        for decorator in self.decorators(class) {
            outline += &format!("{}\n", line_text(decorator));
        }
        outline += &format!("{}\n", self.signature(class)?);
        let attributes = self.attributes(class, is_used_outside);
        if !attributes.is_empty() {
            outline += &format!("    # Attributes: {}\n", attributes.join(", "));
        }
        let is_enum = self.is_enum(class);
        let mut decorators = String::new();
        for member in self.members(class) {
            if member[0].text == "@" {
                decorators += &format!("    {}\n", line_text(member));
            } else if let Some(name) = defined_name(member) {
                let decorators = std::mem::take(&mut decorators);
                if !name.starts_with('_') || name.ends_with("__") {
                    outline += &format!("{decorators}    {} ...\n", self.up_to_colon(member)?);
                }
            } else if member[0].is_identifier() && !member[0].text.starts_with('_') {
                let is_field = text_at(member, 1) == ":";
                if is_field || is_enum {
                    outline += &format!("    {}\n", line_text(member));
                }
            }
        }
        Some(outline.replace("\r\n", "\n"))
    }

    /// The attributes that a class's methods set on `self`, in order.
    fn attributes(&self, class: usize, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let mut attributes = Vec::new();
        for (_, line) in self.lines(class) {
            let targets = &line[..line.iter().rposition(assigns).unwrap_or(0)];
            for tokens in targets.windows(3) {
                let name = tokens[2].text;
                if tokens[0].text == "self" && tokens[1].text == "." && is_wanted(name) && !attributes.contains(&name) {
                    attributes.push(name);
                }
            }
        }
        attributes
    }
}
