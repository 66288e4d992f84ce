//! An `http` block.

mod body;
mod false_body;
mod head;

pub use body::Body;
use head::{RequestLine, continue_target, header_line, split_line};
pub(crate) use head::{is_request_line, without_comments};
use http::{HeaderName, Method, header};
use runbook_core::diagnostic::{Diagnostic, Span, Spanned};
use runbook_core::json::Node;

use crate::foreign_syntax::{refuse_double_braces, refuse_in_target};
use crate::syntax::Block;
use crate::template::{Template, names};

/// A request as written, before its names are filled in.
#[derive(Debug, Clone)]
pub struct Request {
    /// In capitals, however it was written.
    pub method: Method,
    /// The `billing` of `GET <billing>/invoices`. With none, the request goes to the app.
    pub service: Option<String>,
    /// A path with its query, or one name. The span is that of the request line.
    pub target: Spanned<Template>,
    /// In the order written.
    pub headers: Vec<(HeaderName, Spanned<Template>)>,
    /// `None` if nothing follows the headers.
    pub body: Option<Spanned<Body>>,
    /// What the step says of them.
    pub redirects: Redirects,
}

/// What becomes of a redirect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Redirects {
    /// It is the response.
    #[default]
    Stop,
    /// `Follow redirects.`
    Follow,
}

impl Request {
    /// Reads `METHOD /path`, which stands at `span`.
    pub fn from_line(line: &str, span: Span) -> Result<Self, Diagnostic> {
        let RequestLine { method, service, target } = RequestLine::read(line, span)?;
        Ok(Self {
            method,
            service,
            target: Spanned::new(target, span),
            headers: Vec::new(),
            body: None,
            redirects: Redirects::Stop,
        })
    }

    /// Each name that it reads, as often as it stands.
    pub fn names(&self) -> Vec<&str> {
        let mut all: Vec<_> = self.target.value.names().collect();
        all.extend(self.headers.iter().flat_map(|(_, value)| value.value.names()));
        match self.body.as_ref().map(|body| &body.value) {
            Some(Body::Written(text)) => all.extend(names(text)),
            Some(Body::GraphQl { query, variables }) => {
                all.extend(variables.iter().chain([query]).flat_map(|text| names(text)));
            }
            Some(Body::File(_)) | None => {}
        }
        all
    }

    /// The same for a line of a runbook, which must hold no other tool's placeholder.
    pub(crate) fn from_written_line(line: &str, span: Span) -> Result<Self, Diagnostic> {
        let request = Self::from_line(line, span)?;
        refuse_in_target(&request.target.value.with_names_as("_"), span)?;
        Ok(request)
    }

    pub(crate) fn from_block(block: &Block) -> Result<Self, Diagnostic> {
        let text = &block.content;
        let sent = without_comments(text.as_str());
        let mut rest = sent;
        let mut lines = std::iter::from_fn(|| {
            let line;
            (line, rest) = split_line(rest);
            Some(line).filter(|line| !line.is_empty())
        })
        .peekable();
        let first = lines.next();
        let mut span = first.map_or(block.fence, |line| text.span_of(line));
        let mut request_line = first.unwrap_or_default().to_owned();
        while let Some(line) = lines.next_if(|line| line.starts_with(['?', '&'])) {
            continue_target(&mut request_line, line, text.span_of(line))?;
            span = span.to(text.span_of(line));
        }
        let mut request = Self::from_written_line(&request_line, span)?;
        refuse_double_braces(sent, |part| text.span_of(part))?;
        for line in lines {
            request.headers.push(header_line(line, text.span_of(line))?);
        }
        if rest.trim().is_empty() {
            return Ok(request);
        }
        let content_type = request.headers.iter().find(|(name, _)| name == header::CONTENT_TYPE);
        let content_type = content_type.map(|(_, value)| value.value.to_string());
        false_body::refuse(rest, content_type.as_deref(), |part| text.span_of(part))?;
        let span = text.span_of(rest);
        request.body = Some(Spanned::new(Body::read(rest, content_type.as_deref(), span)?, span));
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
