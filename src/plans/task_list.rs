//! The unticked boxes of an issue's Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Item {
    unticked: bool,
    text: String,
}

/// Their text in the order of doing: top to bottom, and a box after those nested under it.
/// Code, quotations and HTML comments hold no tasks.
pub(super) fn unticked(body: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut open: Vec<Item> = Vec::new();
    let mut hidden = 0usize;
    for event in Parser::new_ext(body, Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH) {
        match (event, open.last_mut()) {
            (Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Strikethrough), _) => hidden += 1,
            (Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::Strikethrough), _) => {
                hidden = hidden.saturating_sub(1);
            }
            _ if hidden > 0 => {}
            (Event::Start(Tag::Item), _) => open.push(Item::default()),
            (Event::TaskListMarker(ticked), Some(item)) => item.unticked = !ticked,
            (Event::Text(text) | Event::Code(text), Some(item)) => item.text.push_str(&text),
            (Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph), Some(item)) => {
                item.text.push(' ');
            }
            (Event::End(TagEnd::Item), _) => {
                let item = open.pop().filter(|item| item.unticked && !item.text.trim().is_empty());
                found.extend(item.map(|item| item.text.split_whitespace().collect::<Vec<_>>().join(" ")));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_found_however_the_list_is_written() {
        let body = "Intro\r\n\r\n* [ ] Add `parse()`\r\n  to the **CLI**\r\n  - [ ] Write the lexer\r\n\
                    * [X] Done before\r\n* plain item\r\n\r\n1. [ ]   [Ship](https://example.com)  it \r\n";
        assert_eq!(unticked(body), ["Write the lexer", "Add parse() to the CLI", "Ship it"]);
    }

    #[test]
    fn what_a_reader_would_not_take_for_a_task_is_none() {
        let body = "```\n- [ ] code\n```\n\n<!--\n- [ ] hidden\n-->\n\n> - [ ] quoted\n\n- [ ] ~~dropped~~\n";
        assert_eq!(unticked(body), [""; 0]);
    }
}
