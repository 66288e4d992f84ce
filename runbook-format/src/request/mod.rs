//! An `http` block.

mod false_body;

use http::{HeaderName, Method, header};
use runbook_core::diagnostic::{Diagnostic, Span, Spanned};
use runbook_core::json::Node;

use crate::foreign_syntax::{refuse_double_braces, refuse_in_target, refuse_shell_variables};
use crate::syntax::Block;
use crate::template::Template;

/// A request as written, before its names are filled in.
#[derive(Debug, Clone)]
pub struct Request {
    /// In capitals, however it was written.
    pub method: Method,
    /// A path with its query, or one name. The span is that of the request line.
    pub target: Spanned<Template>,
    /// In the order written.
    pub headers: Vec<(HeaderName, Spanned<Template>)>,
    /// `None` if nothing follows the headers.
    pub body: Option<Spanned<Body>>,
}

/// What a [`Request`] carries.
#[derive(Debug, Clone)]
pub enum Body {
    /// The text under the headers. The content type says how a name is escaped in it.
    Written(String),
    /// A `graphql` block, and the `json` block of its variables.
    GraphQl {
        /// The text of the `graphql` block.
        query: String,
        /// The text of the `json` block.
        variables: Option<String>,
    },
}

impl Request {
    /// Reads `METHOD /path`, which stands at `span`.
    pub fn from_line(line: &str, span: Span) -> Result<Self, Diagnostic> {
        let refuse = |message: &str, help: &str| Err(Diagnostic::new(span, message).help(help));
        let (method, target) = line.trim().split_once(char::is_whitespace).unwrap_or_default();
        let letters = method.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
        let Some(method) = method.to_ascii_uppercase().parse().ok().filter(|_| letters) else {
            return refuse(
                "this is not a request line",
                "write a method and a path: `GET /invoices`",
            );
        };
        let version = target.rsplit_once(' ').filter(|(_, last)| last.starts_with("HTTP/"));
        let written = version.map_or(target, |(target, _)| target).trim();
        let target = Template::new(written);
        if !written.starts_with('/') && target.as_name().is_none() {
            let help =
                "the base URL goes in front of it; set that in the config or RUNBOOKS_BASE_URL";
            return refuse("a target starts with `/`, or is one `<name>`", help);
        }
        if written.contains("{{") {
            return refuse(
                "`{{…}}` would be sent as it stands",
                "write a name as `<name>`, and a plain `{` as %7B",
            );
        }
        Ok(Self { method, target: Spanned::new(target, span), headers: Vec::new(), body: None })
    }

    /// The same for a line of a runbook, which must hold no other tool's placeholder.
    pub(crate) fn from_written_line(line: &str, span: Span) -> Result<Self, Diagnostic> {
        let request = Self::from_line(line, span)?;
        refuse_in_target(&request.target.value.with_names_as("_"), span)?;
        Ok(request)
    }

    pub(crate) fn from_block(block: &Block) -> Result<Self, Diagnostic> {
        let text = &block.content;
        let mut rest = text.as_str().trim_start();
        let mut next_line = || {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, &rest[rest.len()..]));
            rest = after;
            Some(line.trim()).filter(|line| !line.is_empty())
        };
        let first = next_line();
        let span = first.map_or(block.fence, |line| text.span_of(line));
        let mut request = Self::from_written_line(first.unwrap_or_default(), span)?;
        refuse_double_braces(text.as_str(), |part| text.span_of(part))?;
        while let Some(line) = next_line() {
            request.headers.push(header_line(line, text.span_of(line))?);
        }
        if rest.trim().is_empty() {
            return Ok(request);
        }
        let content_type = request.headers.iter().find(|(name, _)| name == header::CONTENT_TYPE);
        let content_type = content_type.map(|(_, value)| value.value.to_string());
        false_body::refuse(rest, content_type.as_deref(), |part| text.span_of(part))?;
        request.body = Some(Spanned::new(Body::Written(rest.to_owned()), text.span_of(rest)));
        Ok(request)
    }

    /// Takes a `graphql` block as the body, and then a `json` block as its variables.
    /// Says whether the block was one of those.
    pub(crate) fn extend(&mut self, block: &Block) -> Result<bool, Diagnostic> {
        let text = block.content.as_str();
        match (block.language.as_str(), &mut self.body) {
            ("graphql" | "gql", None) => {
                let body = Body::GraphQl { query: text.to_owned(), variables: None };
                self.body = Some(Spanned::new(body, block.content.span()));
            }
            (
                "json",
                Some(Spanned { value: Body::GraphQl { variables: variables @ None, .. }, span }),
            ) => {
                Node::parse(text).map_err(|error| {
                    Diagnostic::new(
                        block.fence,
                        format!("the variables are not JSON: {}", error.message),
                    )
                })?;
                *variables = Some(text.to_owned());
                *span = span.to(block.whole);
            }
            _ => return Ok(false),
        }
        refuse_double_braces(text, |part| block.content.span_of(part))?;
        Ok(true)
    }
}

/// Whether `line` is a request line, with its method in capitals.
pub(crate) fn is_request_line(line: &str) -> bool {
    Request::from_line(line, Span::default())
        .is_ok_and(|request| line.starts_with(request.method.as_str()))
}

fn header_line(line: &str, span: Span) -> Result<(HeaderName, Spanned<Template>), Diagnostic> {
    let parts =
        line.split_once(':').and_then(|(name, value)| Some((name.trim().parse().ok()?, value)));
    match parts {
        Some((name, _)) if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING => {
            Err(Diagnostic::new(span, "this header follows from the body").help("remove it"))
        }
        Some((name, value)) => {
            refuse_shell_variables(value, span)?;
            Ok((name, Spanned::new(Template::with_escapes(value.trim()), span)))
        }
        None => Err(Diagnostic::new(span, "this is not a header")
            .help("write `Name: value`, and leave an empty line before the body")),
    }
}
