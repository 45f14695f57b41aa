//! What a GitHub issue's Markdown asks for.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::words::words;

/// A heading with one of these words opens a section that describes rather than asks.
const BACKGROUND_HEADINGS: [&str; 14] = [
    "actual",
    "alternatives",
    "conduct",
    "environment",
    "logs",
    "non",
    "out",
    "output",
    "references",
    "repro",
    "reproduce",
    "reproduction",
    "version",
    "versions",
];

/// A paragraph or list item, as plain text.
#[derive(Debug, Default, PartialEq)]
pub struct Passage {
    pub text: String,
    pub kind: Kind,
    /// Whether it comes after an earlier item of a numbered list.
    pub follows: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// May or may not ask for anything.
    #[default]
    Prose,
    /// An open checkbox or the title: certainly a request.
    Request,
    Done,
}

/// The open checkboxes if there are any, or else the prose and lists. Code blocks, quotations, HTML,
/// images, struck-out text, ticked boxes and background sections ask for nothing.
pub fn passages(body: &str) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut current = Passage::default();
    // For each open list: whether it is numbered, and whether an item has been seen.
    let mut lists: Vec<(bool, bool)> = Vec::new();
    let mut hidden_depth = 0usize;
    let mut in_background = false;
    for event in Parser::new_ext(body, Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH) {
        if ends_passage(&event) && !current.text.trim().is_empty() {
            let passage = std::mem::take(&mut current);
            if matches!(event, Event::End(TagEnd::Heading(_))) {
                in_background = words(&passage.text).any(|word| BACKGROUND_HEADINGS.contains(&word.as_str()));
            } else if !in_background && passage.kind != Kind::Done {
                passages.push(passage);
            }
        }
        match event {
            Event::Start(tag) if hides(tag.to_end()) => hidden_depth += 1,
            Event::End(tag) if hides(tag) => hidden_depth = hidden_depth.saturating_sub(1),
            _ if hidden_depth > 0 => {}
            Event::Start(Tag::List(first_number)) => lists.push((first_number.is_some(), false)),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) => {
                if let Some((numbered, seen)) = lists.last_mut() {
                    current.follows = std::mem::replace(seen, true) && *numbered;
                }
            }
            Event::End(TagEnd::Item) => current = Passage::default(),
            Event::TaskListMarker(done) => current.kind = if done { Kind::Done } else { Kind::Request },
            Event::Text(text) | Event::Code(text) => current.text.push_str(&text),
            Event::SoftBreak | Event::HardBreak => current.text.push(' '),
            _ => {}
        }
    }
    if passages.iter().any(|passage| passage.kind == Kind::Request) {
        passages.retain(|passage| passage.kind == Kind::Request);
    }
    for passage in &mut passages {
        let prose: Vec<_> = passage.text.split_whitespace().filter(|token| !token.contains("://")).collect();
        passage.text = prose.join(" ");
    }
    passages
}

fn ends_passage(event: &Event) -> bool {
    matches!(
        event,
        Event::Start(Tag::List(_) | Tag::Heading { .. })
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_))
    )
}

fn hides(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::Image | TagEnd::Strikethrough)
}
