//! Reads XML. It expands no entity that the document declares, and fetches nothing.

use std::error::Error;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{PrefixDeclaration, QName, ResolveResult};
use quick_xml::{NsReader, XmlVersion};
use xpath_eval::NodeKind;

use super::tree::{Name, Tree};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) fn parse(text: &str) -> std::result::Result<Tree, String> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    read(&mut reader).map_err(|why| format!("at byte {}: {why}", reader.buffer_position()))
}

fn read(reader: &mut NsReader<&[u8]>) -> Result<Tree> {
    let (mut tree, mut has_root) = (Tree::new(false), false);
    tree.namespaces.insert("xml".into(), "http://www.w3.org/XML/1998/namespace".into());
    loop {
        let text = match reader.read_event()? {
            Event::Start(element) => {
                open(&mut tree, reader, &element)?;
                has_root = true;
                continue;
            }
            Event::End(_) => {
                tree.close();
                continue;
            }
            Event::Comment(comment) => {
                tree.add(NodeKind::Comment, Name::default(), &comment.xml10_content()?);
                continue;
            }
            Event::Eof if tree.depth() == 0 && has_root => return Ok(tree),
            Event::Eof => return Err("the document is truncated".into()),
            Event::Text(text) => text.xml10_content()?.into_owned(),
            Event::CData(text) => text.xml10_content()?.into_owned(),
            Event::GeneralRef(entity) => unescape(&format!("&{};", entity.decode()?))?.into_owned(),
            _ => continue,
        };
        if tree.depth() > 0 {
            tree.add(NodeKind::Text, Name::default(), &text);
        } else if !text.trim().is_empty() {
            return Err("there is text outside the root element".into());
        }
    }
}

fn open(tree: &mut Tree, reader: &NsReader<&[u8]>, element: &BytesStart<'_>) -> Result<()> {
    tree.open(name(reader, element.name()))?;
    for attribute in element.attributes() {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Explicit1_0)?;
        match attribute.key.as_namespace_binding() {
            Some(PrefixDeclaration::Named(prefix)) => {
                tree.namespaces
                    .entry(String::from_utf8_lossy(prefix).into())
                    .or_insert(value.into());
            }
            Some(PrefixDeclaration::Default) => {}
            None => tree.add(NodeKind::Attribute, name(reader, attribute.key), &value),
        }
    }
    Ok(())
}

fn name(reader: &NsReader<&[u8]>, written: QName<'_>) -> Name {
    // As for an attribute, so that no default namespace applies.
    let (namespace, local) = reader.resolver().resolve_attribute(written);
    let uri = match namespace {
        ResolveResult::Bound(uri) => Some(String::from_utf8_lossy(uri.as_ref()).into()),
        _ => None,
    };
    Name { uri, local: String::from_utf8_lossy(local.as_ref()).into() }
}
