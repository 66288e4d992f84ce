//! Which local variable each word of a function means.

use crate::tokens::{Kind, Token, find, is_at};

/// A parameter, or a variable of a `let`, a loop, a closure or an arm.
#[derive(Clone, Copy)]
pub(crate) struct Local<'t> {
    pub(crate) name: &'t Token,
    /// All of its `let` statement, or its list of parameters.
    pub(crate) declaration: &'t [Token],
    /// Whether the declaration alone decides its value: a `let` without `mut`.
    pub(crate) is_fixed: bool,
}

/// One mention of a local.
pub(crate) struct Mention<'t> {
    pub(crate) local: Local<'t>,
    pub(crate) at: usize,
    /// The local and the fields after it, as in `settings.limit`.
    pub(crate) path: Vec<&'t str>,
}

#[derive(Default)]
struct Walk<'t> {
    scope: Vec<Local<'t>>,
    mentions: Vec<Mention<'t>>,
}

/// The mentions in a function, given all of its tokens.
pub(crate) fn mentions(function: &[Token]) -> Vec<Mention<'_>> {
    let mut walk = Walk::default();
    let parameters = find(function, find(function, 0, &["fn"]), &["("]);
    if let (Some(parameters), Some(body)) = (function.get(parameters), function.last()) {
        walk.bind(&parameters.inner, &parameters.inner, false);
        walk.group(body, false);
    }
    walk.mentions
}

impl<'t> Walk<'t> {
    fn bind(&mut self, pattern: &'t [Token], declaration: &'t [Token], is_fixed: bool) {
        for part in pattern.split(|token| token.is(",")) {
            let before_type = &part[..find(part, 0, &[":"])];
            self.bind_names(before_type, declaration, is_fixed && !is_at(part, 0, "mut"));
        }
    }

    fn bind_names(&mut self, pattern: &'t [Token], declaration: &'t [Token], is_fixed: bool) {
        for (index, name) in pattern.iter().enumerate() {
            self.bind_names(&name.inner, declaration, false);
            let is_variable = name.kind == Kind::Word
                && !name.text.starts_with(char::is_uppercase)
                && !["mut", "ref", "_", "true", "false"].contains(&&*name.text);
            // A `>` ends a piece of a type, such as the `u8>` of `Map<u8, u8>`.
            if is_variable && !["::", ":", "(", ">"].iter().any(|it| is_at(pattern, index + 1, it))
            {
                self.scope.push(Local { name, declaration, is_fixed });
            }
        }
    }

    fn group(&mut self, group: &'t Token, in_macro: bool) {
        let (depth, tokens) = (self.scope.len(), &group.inner[..]);
        if find(tokens, 0, &["=>"]) == tokens.len() {
            self.code(tokens, in_macro);
        } else {
            self.arms(tokens, in_macro);
        }
        self.scope.truncate(depth);
    }

    fn arms(&mut self, mut tokens: &'t [Token], in_macro: bool) {
        while !tokens.is_empty() {
            let (depth, arrow) = (self.scope.len(), find(tokens, 0, &["=>"]));
            let guard = find(&tokens[..arrow], 0, &["if"]);
            let end =
                if is_at(tokens, arrow + 1, "{") { arrow + 2 } else { find(tokens, arrow, &[","]) };
            self.bind_names(&tokens[..guard], &[], false);
            self.code(&tokens[guard..end], in_macro);
            self.scope.truncate(depth);
            tokens = &tokens[end + usize::from(is_at(tokens, end, ","))..];
        }
    }

    fn code(&mut self, tokens: &'t [Token], in_macro: bool) {
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let before = index.checked_sub(1).map(|before| &tokens[before]);
            let follows = |texts: &[&str]| before.is_some_and(|it| texts.contains(&&*it.text));
            let starts_a_value = follows(&["move", "async", "return"])
                || before.is_none_or(|it| it.kind == Kind::Sign && !it.is("?") && !it.is("|"));
            if token.is("let") && !follows(&["if", "while", "&"]) {
                let end = find(tokens, index, &[";"]);
                let sign = find(&tokens[..end], index, &["="]);
                self.code(&tokens[sign..end], in_macro);
                let pattern = &tokens[index + 1..find(&tokens[..sign], index, &[":"])];
                self.bind(pattern, &tokens[index..end], sign < end);
                index = end;
            } else if token.is("let") || token.is("for") && is_loop(&tokens[index..]) {
                let (depth, sign) = (self.scope.len(), find(tokens, index, &["=", "in"]));
                let block = find(tokens, sign, &["{"]);
                let chained = find(&tokens[..block], sign, &["let"]);
                let chained = if chained < block { chained - 1 } else { block };
                self.code(&tokens[sign..chained], in_macro);
                self.bind_names(&tokens[index + 1..sign], &[], false);
                index = tokens.len().min(block + 1);
                self.code(&tokens[chained..index], in_macro);
                self.scope.truncate(depth);
            } else if token.is("|") && starts_a_value {
                let (depth, bar) = (self.scope.len(), find(tokens, index + 1, &["|"]));
                let body =
                    if is_at(tokens, bar + 1, "->") { find(tokens, bar, &["{"]) } else { bar };
                let end = find(tokens, body, &[",", ";"]);
                self.bind(&tokens[index + 1..bar], &tokens[index + 1..bar], false);
                self.code(&tokens[end.min(bar + 1)..end], in_macro);
                self.scope.truncate(depth);
                index = end;
            } else if token.is("fn") && !is_at(tokens, index + 1, "(") {
                // An inner function sees none of the locals around it.
                let end = tokens.len().min(find(tokens, index, &["{"]) + 1);
                self.mentions.extend(mentions(&tokens[index..end]));
                index = end;
            } else {
                match token.kind {
                    Kind::Group => self.group(token, in_macro || follows(&["!"])),
                    Kind::Literal if in_macro => self.format_string(tokens, token),
                    Kind::Word if !follows(&[".", "::"]) => self.word(&tokens[index..], in_macro),
                    _ => {}
                }
                index += 1;
            }
        }
    }

    fn word(&mut self, tokens: &'t [Token], in_macro: bool) {
        if ["::", ":", "!"].iter().any(|it| is_at(tokens, 1, it))
            || in_macro && is_at(tokens, 1, "=")
        {
            return;
        }
        let (mut path, mut rest) = (vec![&*tokens[0].text], &tokens[1..]);
        while let [dot, field, after @ ..] = rest
            && dot.is(".")
            && field.kind == Kind::Word
            && !field.is("await")
            && !is_at(after, 0, "(")
            && !is_at(after, 0, "::")
        {
            path.push(&field.text);
            rest = after;
        }
        self.note(path, tokens[0].at);
    }

    /// The `limit` of `"{limit}"`, unless the macro is given a `limit = …`.
    fn format_string(&mut self, arguments: &'t [Token], literal: &'t Token) {
        for piece in literal.text.split("{{").flat_map(|text| text.split('{').skip(1)) {
            let name = piece.split(['}', ':']).next().unwrap_or_default();
            if !arguments.windows(2).any(|pair| pair[0].is(name) && pair[1].is("=")) {
                self.note(vec![name], literal.at);
            }
        }
    }

    fn note(&mut self, path: Vec<&'t str>, at: usize) {
        if let Some(&local) = self.scope.iter().rfind(|local| local.name.is(path[0])) {
            self.mentions.push(Mention { local, at, path });
        }
    }
}

/// Whether a `for` starts a loop, and is no part of `impl Trait for Type` or of `for<'a>`.
fn is_loop(tokens: &[Token]) -> bool {
    is_at(tokens, find(tokens, 1, &["in", ";", "for", "let"]), "in")
}

#[cfg(test)]
mod tests {
    use crate::locals::mentions;
    use crate::tokens::{lex, normal_form};

    /// Each body is that of a function with the parameter `k`, and reads it this often.
    #[test]
    fn a_word_means_the_parameter_unless_an_inner_variable_hides_it() {
        for (body, times) in [
            ("let k = k + 1; k", 1),
            ("f(|k| k, k)", 1),
            ("for k in 0..k { k } k", 2),
            ("if let Some(k) = k { k } else { k }", 2),
            ("match k { Some(k) if k > 0 => k, _ => { k } }", 2),
            ("S { k: 1 }.k; S { k }; k::f()", 1),
            (r#"f!("{k} {{k}}"); f!("{k}", k = 1); f("{k}")"#, 1),
            ("impl A for B { fn f(k: u8) { k } } let j = k; j || k", 2),
            ("'k'; /* k /* k */ k */ r#\"\" k\"#; // k\n", 0),
        ] {
            let tokens = lex(&format!("fn f(k: u8) {{ {body} }}"));
            let found =
                mentions(&tokens).into_iter().filter(|it| it.local.name.at == "fn f(".len());
            assert_eq!(found.count(), times, "{body}");
        }
    }

    /// An editor expands the macro while the file is half written.
    #[test]
    fn no_cut_of_a_file_panics() {
        let text = include_str!("locals.rs");
        let body = text.find("fn code").unwrap();
        for end in (body..text.len()).step_by(7).filter(|&end| text.is_char_boundary(end)) {
            let tokens = lex(&format!(
                "fn f() {{ {} }}}}}}}}}}}}",
                &text[end.saturating_sub(300).max(body)..end]
            ));
            mentions(&tokens);
            assert!(normal_form(&tokens).starts_with("fn f ( )"));
        }
    }
}
