//! What the result of one `unit!` can depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runbook_core::stored::Digest;

use crate::items::{Item, Items, holds};
use crate::locals::{Local, Mention, mentions};
use crate::reach::{Reach, returned_type};
use crate::tokens::{Token, each, find, has_word, is_at};

pub(crate) struct Analysis {
    /// Of the runner, and of all that it reaches.
    pub(crate) code: Digest,
    /// The same for the closures given to `cached`. `None` if one reads a variable that its
    /// `input` does not hold, and so may depend on all of the unit.
    pub(crate) turn_code: Option<Digest>,
    /// What may name a file that is read at run time, if any is.
    pub(crate) paths: Option<Vec<String>>,
    /// What may name an environment variable that is read at run time.
    pub(crate) variables: Vec<String>,
    /// The types that lose a field in JSON, each with that field.
    pub(crate) skipped: Vec<(String, String)>,
    /// The variables that the runner captures.
    pub(crate) captures: BTreeMap<String, Capture>,
}

pub(crate) struct Capture {
    /// Whether anything but the code can decide its value.
    pub(crate) is_chosen: bool,
    /// Whether its type is known before the runner, as it must be to read it.
    pub(crate) is_typed: bool,
}

type Starts<'t> = Vec<(usize, &'t [Token])>;

/// `line` and `column` are those of the runner. `None` if no `unit!` stands there.
pub(crate) fn analyse(file: &Path, line: usize, column: usize) -> Option<Analysis> {
    let files = crate::files::around(file);
    let text = &files.first()?.text;
    let line_start: usize =
        text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let at = line_start + text[line_start..].char_indices().nth(column.checked_sub(1)?)?.0;
    let items = Items::of(&files);
    let function = items.holding(at)?;
    let mut runner: &[Token] = &[];
    each(function.tokens, &mut |list, index| {
        if list[index].at == at {
            runner = &list[index..];
        }
    });
    if function.tokens.iter().any(|token| token.is("macro_rules")) {
        return None;
    }

    let mentions = mentions(function.tokens);
    // The return type names the input and the output, which the runner need not.
    let mut outside: Starts<'_> = vec![(0, returned_type(function.tokens))];
    let mut captures = BTreeMap::new();
    for mention in mentions.iter().filter(|it| holds(runner, it.at) && it.local.name.at < at) {
        let is_chosen = add_declaration(mention.local, &mentions, &mut outside);
        let is_typed = is_typed(mention.local.declaration);
        let is_chosen = is_chosen || !is_typed && has_word(mention.local.declaration, "var");
        captures.insert(mention.path.join("."), Capture { is_chosen, is_typed });
    }
    let reach = Reach::from(&items, &[&outside[..], &[(0, runner)]].concat());
    let mut turns = Turns { starts: outside.split_off(1), is_whole: true, count: 0 };
    turns.add(function, runner, at);
    for item in reach.items() {
        turns.add(item, item.tokens, 0);
    }
    let skipped = items.with_skipped_fields().into_iter();
    Some(Analysis {
        code: reach.digest(),
        turn_code: (turns.is_whole && turns.count > 0).then(|| reach.part(&turns.starts).digest()),
        paths: reach.paths(),
        variables: reach.variables(),
        skipped: skipped.map(|(name, field)| (name.into(), field.into())).collect(),
        captures,
    })
}

/// Adds the code that made a captured variable. Says whether anything else can decide its value.
fn add_declaration<'t>(local: Local<'t>, all: &[Mention<'t>], starts: &mut Starts<'t>) -> bool {
    let (mut open, mut seen, mut is_chosen) = (vec![local], BTreeSet::new(), false);
    while let Some(local) = open.pop() {
        if !seen.insert(local.name.at) {
            continue;
        }
        starts.push((0, local.declaration));
        is_chosen |= !local.is_fixed;
        open.extend(read_in(local.declaration, all));
    }
    is_chosen
}

/// False for a `let` with no type whose value ends in a call such as `parse()`, or in that and `?`.
fn is_typed(declaration: &[Token]) -> bool {
    const OPEN: [&str; 10] = [
        "parse",
        "into",
        "try_into",
        "collect",
        "sum",
        "from_str",
        "from_value",
        "from_slice",
        "json",
        "Default",
    ];
    let sign = find(declaration, 0, &["="]);
    if !is_at(declaration, 0, "let") || find(declaration, 0, &[":"]) < sign {
        return true;
    }
    let is_call =
        |at: usize| is_at(declaration, at + 1, "(") || is_at(declaration, at + 2, "default");
    let keeps_the_type = |name: &str| {
        name.starts_with("unwrap") || ["expect", "map_err", "context", "default"].contains(&name)
    };
    let mut calls =
        (sign..declaration.len()).rev().filter(|&at| is_call(at)).map(|at| &*declaration[at].text);
    calls.find(|name| !keeps_the_type(name)).is_none_or(|name| !OPEN.contains(&name))
}

/// The locals that `code` reads, and does not declare itself.
fn read_in<'t>(code: &[Token], all: &[Mention<'t>]) -> Vec<Local<'t>> {
    let outer = all.iter().filter(|it| holds(code, it.at) && !holds(code, it.local.name.at));
    outer.map(|mention| mention.local).collect()
}

/// The code of a unit's turns.
struct Turns<'t> {
    starts: Starts<'t>,
    /// Whether that code and the turns' inputs are all that they depend on.
    is_whole: bool,
    /// With none, any turn is taken by code that we cannot see.
    count: usize,
}

impl<'t> Turns<'t> {
    /// Adds the `cached` calls of `code`, a part of `function`. A local that is declared before
    /// `runner_start` is captured, and so in the key already.
    fn add(&mut self, function: &Item<'t>, code: &'t [Token], runner_start: usize) {
        if !has_word(code, "cached") {
            return;
        }
        let mentions = mentions(function.tokens);
        each(code, &mut |list, index| {
            if !list[index].is("cached") {
                return;
            }
            self.count += 1;
            let arguments = list.get(find(list, index, &["("])).map_or(&[][..], |it| &it.inner);
            let first = find(arguments, 0, &[","]);
            let second = find(arguments, first + 1, &[","]);
            let (Some(input), Some(turn)) =
                (arguments.get(first + 1..second), arguments.get(second + 1..))
            else {
                self.is_whole = false;
                return;
            };
            let (mut open, mut seen) = (vec![turn], BTreeSet::new());
            while let Some(code) = open.pop() {
                self.starts.push((function.file, code));
                for local in read_in(code, &mentions) {
                    // What another call has given is not in its code.
                    let is_outcome = !std::ptr::eq(code, turn) && has_word(code, "await");
                    self.is_whole &= !(is_outcome && is_context(local));
                    let is_keyed =
                        local.name.at < runner_start || holds_whole(input, &local.name.text);
                    if is_keyed || is_context(local) || !seen.insert(local.name.at) {
                        continue;
                    }
                    self.is_whole &= local.is_fixed;
                    open.push(local.declaration);
                }
            }
        });
    }
}

/// Whether `input` is the variable, or a tuple with it.
fn holds_whole(input: &[Token], name: &str) -> bool {
    match input {
        [reference, rest @ ..] if reference.is("&") => holds_whole(rest, name),
        [tuple] if tuple.is("(") => {
            tuple.inner.split(|it| it.is(",")).any(|it| holds_whole(it, name))
        }
        [word] => word.is(name),
        [word, _, method, _] => word.is(name) && method.is("clone"),
        _ => false,
    }
}

/// Whether it is declared as `name: &Ctx`.
fn is_context(local: Local<'_>) -> bool {
    let position = local.declaration.iter().position(|token| token.at == local.name.at);
    position.is_some_and(|at| is_at(local.declaration, at + 3, "Ctx"))
}
