//! What a GitHub issue's Markdown asks for.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::words::words;

/// A heading with one of these opens a section that describes rather than asks.
const BACKGROUND: &str = "actual behavior, actual behaviour, actual result, alternatives, code of conduct, environment, \
    log output, logs, non goals, out of scope, references, repro, reproduce, reproduction, system info, version";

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
    // The level of the heading that opened a background section.
    let mut background = None;
    for event in Parser::new_ext(body, Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH) {
        if ends_passage(&event) && !current.text.trim().is_empty() {
            let passage = std::mem::take(&mut current);
            if let Event::End(TagEnd::Heading(level)) = event {
                if background.is_none_or(|opened: HeadingLevel| level <= opened) {
                    background = is_background(&passage.text).then_some(level);
                }
            } else if background.is_none() && passage.kind != Kind::Done {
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
    // An issue form's own boxes speak of the author: "I am willing to send a pull request".
    let is_pledge =
        |text: &str| words(text).next().is_some_and(|word| matches!(word.as_str(), "i" | "im" | "ive"));
    passages.retain(|passage| passage.kind != Kind::Request || !is_pledge(&passage.text));
    if passages.iter().any(|passage| passage.kind == Kind::Request) {
        passages.retain(|passage| passage.kind == Kind::Request);
    }
    for passage in &mut passages {
        let prose: Vec<_> = passage.text.split_whitespace().filter(|token| !token.contains("://")).collect();
        passage.text = prose.join(" ");
    }
    passages
}

/// A long heading is a topic of its own, whatever words it has: "Add a version flag to the command".
fn is_background(heading: &str) -> bool {
    let heading: Vec<_> = words(heading).collect();
    let padded = format!(" {} ", heading.join(" "));
    heading.len() <= 4 && BACKGROUND.split(", ").any(|sign| padded.contains(&format!(" {sign} ")))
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
