//! Which operation a method and a path belong to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use percent_encoding::percent_decode_str;

/// A path with `{parameters}`, cut into segments.
pub(crate) struct Template(Vec<Segment>);

/// Fixed text, with a parameter between each two pieces of it.
struct Segment {
    texts: Vec<String>,
    names: Vec<String>,
}

/// What a request's path gives one `{parameter}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathValue {
    /// The parameter's name.
    pub name: String,
    /// Its value, with escapes undone.
    pub value: String,
    /// Where it stands in the path.
    pub range: Range<usize>,
}

pub(crate) struct Route {
    /// In capitals.
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) template: Template,
    /// The paths of its servers.
    pub(crate) prefixes: Vec<String>,
}

/// The routes of a document, by the index of their operation.
#[derive(Default)]
pub(crate) struct Routes {
    pub(crate) list: Vec<Route>,
    /// A tree of segments, whose root is the first.
    branches: Vec<Branch>,
    /// Of all routes, the longest first.
    prefixes: Vec<String>,
}

/// The routes that start with the same segments. All segments with a parameter count as the same.
#[derive(Default)]
struct Branch {
    by_text: HashMap<String, usize>,
    by_parameter: Option<usize>,
    /// Those that end here.
    routes: Vec<usize>,
}

fn segments_of(path: &str) -> impl Iterator<Item = &str> {
    path.trim_end_matches('/').split('/').skip(1)
}

fn below<'p>(path: &'p str, prefix: &str) -> Option<&'p str> {
    path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Segment {
    fn new(mut rest: &str) -> Self {
        let (mut texts, mut names) = (Vec::new(), Vec::new());
        while let Some((text, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            texts.push(text.to_owned());
            names.push(name.to_owned());
            rest = after;
        }
        texts.push(rest.to_owned());
        Self { texts, names }
    }

    /// Whether `segment` fits. Each value is as short as it can be but never empty, and `found` gets
    /// its range.
    fn fits(&self, segment: &str, mut found: impl FnMut(Range<usize>)) -> bool {
        let [first, middle @ .., last] = &self.texts[..] else {
            let text = &self.texts[0];
            return text == segment
                || segment.contains('%') && percent_decode_str(segment).eq(text.bytes());
        };
        let inner = segment.strip_suffix(last).filter(|inner| inner.starts_with(first));
        let Some(inner) = inner else { return false };
        let mut start = first.len();
        for text in middle {
            let Some(one) = inner[start..].chars().next() else { return false };
            let least = start + one.len_utf8();
            let Some(more) = inner[least..].find(text) else { return false };
            found(start..least + more);
            start = least + more + text.len();
        }
        found(start..inner.len());
        start < inner.len()
    }

    /// Fixed text wins over a parameter, and more of it over less.
    fn looseness(&self) -> Option<Reverse<usize>> {
        (!self.names.is_empty()).then(|| Reverse(self.texts.iter().map(String::len).sum()))
    }
}

impl Template {
    pub(crate) fn new(path: &str) -> Self {
        Self(segments_of(path).map(Segment::new).collect())
    }

    fn fits(&self, segments: &[&str]) -> bool {
        self.0.iter().zip(segments).all(|(own, segment)| own.fits(segment, |_| {}))
    }

    /// Counts from the end of `path`, so it may have any prefix.
    pub(crate) fn values(&self, path: &str) -> Vec<PathValue> {
        let mut values = Vec::new();
        let mut rest = path.trim_end_matches('/');
        for own in self.0.iter().rev() {
            let Some((before, segment)) = rest.rsplit_once('/') else { break };
            let (start, mut ranges) = (before.len() + 1, Vec::new());
            if own.fits(segment, |range| ranges.push(start + range.start..start + range.end)) {
                for (name, range) in own.names.iter().zip(ranges).rev() {
                    let value = percent_decode_str(&path[range.clone()]).decode_utf8_lossy();
                    values.push(PathValue { name: name.clone(), value: value.into(), range });
                }
            }
            rest = before;
        }
        values.reverse();
        values
    }
}

impl Routes {
    pub(crate) fn add(&mut self, route: Route) {
        for prefix in &route.prefixes {
            if !self.prefixes.contains(prefix) {
                self.prefixes.push(prefix.clone());
                self.prefixes.sort_by_key(|prefix| Reverse(prefix.len()));
            }
        }
        if self.branches.is_empty() {
            self.branches.push(Branch::default());
        }
        let mut at = 0;
        for segment in &route.template.0 {
            let (new, branch) = (self.branches.len(), &mut self.branches[at]);
            at = match &segment.texts[..] {
                [text] => *branch.by_text.entry(text.clone()).or_insert(new),
                _ => *branch.by_parameter.get_or_insert(new),
            };
            if at == new {
                self.branches.push(Branch::default());
            }
        }
        self.branches[at].routes.push(self.list.len());
        self.list.push(route);
    }

    /// An operation's path may follow that of one of its servers, that of the base URL, or both.
    /// Of several readings, the one that leaves the fewest segments to parameters wins.
    pub(crate) fn find(&self, method: &str, path: &str, base_path: &str) -> Option<usize> {
        let below_base = below(path, base_path.trim_end_matches('/'));
        let paths = [Some(path), below_base.filter(|rest| rest.len() < path.len())];
        let mut found = Vec::new();
        for path in paths.into_iter().flatten() {
            for prefix in self.prefixes.iter().filter(|prefix| !prefix.is_empty()) {
                let rest = below(path, prefix);
                found.extend(rest.and_then(|rest| self.best_fit(method, rest, Some(prefix))));
            }
        }
        for path in paths.into_iter().flatten() {
            found.extend(self.best_fit(method, path, None));
        }
        found.into_iter().min_by_key(|&index| {
            self.list[index].template.0.iter().filter(|own| !own.names.is_empty()).count()
        })
    }

    fn best_fit(&self, method: &str, path: &str, prefix: Option<&String>) -> Option<usize> {
        let segments: Vec<_> = segments_of(path).collect();
        let (mut waiting, mut near) = (vec![(self.branches.first()?, 0)], Vec::new());
        while let Some((branch, depth)) = waiting.pop() {
            let Some(&segment) = segments.get(depth) else {
                near.extend(&branch.routes);
                continue;
            };
            let decoded = || branch.by_text.get(&*percent_decode_str(segment).decode_utf8_lossy());
            let by_text =
                branch.by_text.get(segment).or_else(|| segment.contains('%').then(decoded)?);
            for &next in by_text.into_iter().chain(&branch.by_parameter) {
                waiting.push((&self.branches[next], depth + 1));
            }
        }
        let fitting = near.into_iter().filter(|&index: &usize| {
            let route = &self.list[index];
            route.method == method
                && route.template.fits(&segments)
                && prefix.is_none_or(|prefix| route.prefixes.contains(prefix))
        });
        fitting.min_by_key(|&index| {
            let route = &self.list[index];
            let looseness: Vec<_> = route.template.0.iter().map(Segment::looseness).collect();
            (looseness, route.path.ends_with('/') != path.ends_with('/'), index)
        })
    }
}
