//! Rust source as a tree of tokens, without its comments and spacing.
//!
//! The compiler's own lexer gives no positions for a string, reports a stray file's errors as the
//! user's, and may print tokens differently in its next release, which would change every key.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Word,
    Sign,
    Literal,
    /// Its text is the opening bracket.
    Group,
}

pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) text: String,
    /// Where it starts in its file, in bytes.
    pub(crate) at: usize,
    pub(crate) inner: Vec<Token>,
}

impl Token {
    pub(crate) fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// The content of a string literal, with its escapes as written.
    pub(crate) fn string(&self) -> Option<&str> {
        let (start, end) = (self.text.find('"')?, self.text.rfind('"')?);
        self.text.get(start + 1..end)
    }
}

pub(crate) fn is_at(tokens: &[Token], index: usize, text: &str) -> bool {
    tokens.get(index).is_some_and(|token| token.is(text))
}

/// The index of the first of `texts` from `start` on, or else the length.
pub(crate) fn find(tokens: &[Token], start: usize, texts: &[&str]) -> usize {
    (start..tokens.len()).find(|&at| texts.contains(&&*tokens[at].text)).unwrap_or(tokens.len())
}

/// Calls `visit` for each token at any depth, with the list that it stands in.
pub(crate) fn each<'t>(tokens: &'t [Token], visit: &mut dyn FnMut(&'t [Token], usize)) {
    for (index, token) in tokens.iter().enumerate() {
        visit(tokens, index);
        each(&token.inner, visit);
    }
}

pub(crate) fn has_word(tokens: &[Token], word: &str) -> bool {
    tokens.iter().any(|token| token.is(word) || has_word(&token.inner, word))
}

pub(crate) fn lex(text: &str) -> Vec<Token> {
    let (mut open, mut tokens): (Vec<(Token, Vec<Token>)>, _) = (Vec::new(), Vec::new());
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (kind, length) = measure(rest, first);
        let token =
            |kind| Token { kind, text: rest[..length].replace("\r\n", "\n"), at, inner: vec![] };
        match (kind, first) {
            (None, _) => {}
            (_, '(' | '[' | '{') => open.push((token(Kind::Group), std::mem::take(&mut tokens))),
            (_, ')' | ']' | '}') => {
                if let Some((group, outer)) = open.pop() {
                    let inner = std::mem::replace(&mut tokens, outer);
                    tokens.push(Token { inner, ..group });
                }
            }
            (Some(kind), _) => tokens.push(token(kind)),
        }
        at += length;
    }
    // A file that is half written ends inside its groups.
    while let Some((group, outer)) = open.pop() {
        let inner = std::mem::replace(&mut tokens, outer);
        tokens.push(Token { inner, ..group });
    }
    tokens
}

/// The kind and the length of what `rest` starts with. A space or a comment has no kind.
fn measure(rest: &str, first: char) -> (Option<Kind>, usize) {
    let word_length =
        |text: &str| text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    if first.is_whitespace() {
        (None, first.len_utf8())
    } else if rest.starts_with("//") {
        (None, rest.find('\n').unwrap_or(rest.len()))
    } else if rest.starts_with("/*") {
        (None, comment_length(rest))
    } else if first == '"' {
        (Some(Kind::Literal), quoted_length(rest, '"'))
    } else if first == '\'' {
        let is_character = rest[1..].starts_with('\\') || rest[1..].chars().nth(1) == Some('\'');
        let length =
            if is_character { quoted_length(rest, '\'') } else { 1 + word_length(&rest[1..]) };
        (Some(Kind::Literal), length)
    } else if word_length(rest) > 0 {
        let (word, after) = rest.split_at(word_length(rest));
        let hashes = after.len() - after.trim_start_matches('#').len();
        if ["r", "br", "cr"].contains(&word) && after[hashes..].starts_with('"') {
            let (start, close) = (word.len() + hashes + 1, format!("\"{}", &after[..hashes]));
            let end = rest[start..].find(&close).map_or(rest.len(), |at| start + at + close.len());
            (Some(Kind::Literal), end)
        } else if word == "r" && hashes == 1 {
            (Some(Kind::Word), 2 + word_length(&after[1..]))
        } else {
            (Some(if first.is_ascii_digit() { Kind::Literal } else { Kind::Word }), word.len())
        }
    } else if ["::", "..", "->", "=>", "==", "!="].iter().any(|pair| rest.starts_with(pair)) {
        (Some(Kind::Sign), 2)
    } else {
        (Some(Kind::Sign), first.len_utf8())
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            return at + 1;
        }
    }
    text.len()
}

fn comment_length(text: &str) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 2, 1);
    while at < bytes.len() && depth > 0 {
        match &bytes[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    at
}

/// One text for all the ways in which rustfmt may lay the tokens out.
pub(crate) fn normal_form(tokens: &[Token]) -> String {
    let mut words = Vec::new();
    write(tokens, &mut words);
    words.pop_if(|last| *last == ",");
    words.join(" ")
}

fn write<'t>(tokens: &'t [Token], words: &mut Vec<&'t str>) {
    let comma = |words: &mut Vec<&str>| {
        if !matches!(words.last(), Some(&("," | "}"))) {
            words.push(",");
        }
    };
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        index += 1;
        let before = words.last().copied();
        let expression = only_expression(token).filter(|_| matches!(before, Some("|" | "=>")));
        if token.is("#") && tokens.get(index).is_some_and(is_idle_attribute) {
            index += 1;
        } else if token.is("pub") {
            let is_restricted = |group: &Token| {
                group.is("(")
                    && ["crate", "super", "in"].iter().any(|it| is_at(&group.inner, 0, it))
            };
            index += usize::from(tokens.get(index).is_some_and(is_restricted));
        } else if token.is(",") {
            comma(words);
        } else if let Some(expression) = expression {
            // The braces of a closure or an arm come and go with the width of its line.
            write(expression, words);
            if before == Some("=>") {
                comma(words);
            }
        } else if token.kind == Kind::Group {
            words.push(&token.text);
            write(&token.inner, words);
            words.pop_if(|last| *last == ",");
            words.push(if token.is("{") { "}" } else { ")" });
        } else {
            if token.is(">") {
                words.pop_if(|last| *last == ",");
            }
            words.push(&token.text);
        }
    }
}

/// What a block holds, if that is one expression. In a block, rustfmt ends a `return` with `;`.
fn only_expression(block: &Token) -> Option<&[Token]> {
    let (inner, end) = (&block.inner[..], find(&block.inner, 0, &[";"]));
    let jumps = ["return", "break", "continue"].iter().any(|word| is_at(inner, 0, word));
    (block.is("{") && (end == inner.len() || jumps && end + 1 == inner.len()))
        .then(|| &inner[..end])
}

fn is_idle_attribute(group: &Token) -> bool {
    let idle = ["allow", "expect", "warn", "deny", "doc", "inline", "must_use", "rustfmt"];
    group.is("[") && idle.iter().any(|name| is_at(&group.inner, 0, name))
}
