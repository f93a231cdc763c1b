//! What Maven's and .NET's manifests share.

use roxmltree::{Document, Node, ParsingOptions};

use crate::checks::document::SyntaxError;

pub(super) fn parse(text: &str) -> Result<Document<'_>, SyntaxError> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options)
        .map_err(|error| SyntaxError { line: error.pos().row as usize, message: error.to_string() })
}

/// The first child element of this name, in any namespace.
pub(super) fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub(super) fn text<'a>(node: Node<'a, '_>) -> &'a str {
    node.text().unwrap_or_default().trim()
}

pub(super) fn line(node: Node) -> usize {
    node.document().text_pos_at(node.range().start).row as usize
}
