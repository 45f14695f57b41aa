//! Intent analysis: a request becomes phrases, each asking for one thing.

use super::words::{Word, has_meaning, is_filler, is_in_word, words};

/// A phrase longer than this is cut, and goes on as another.
const MAX_PHRASE_WORDS: usize = 64;

/// One thing asked for.
#[derive(Debug, Default)]
pub struct Phrase {
    /// As shown: lower case, without filler words.
    pub text: String,
    /// Every word, fillers included.
    pub words: Vec<Word>,
    /// Whether "then" stands between this phrase and the one before.
    pub follows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Separator {
    /// "and", "or".
    Conjunction,
    Comma,
    /// A semicolon, or the end of a sentence.
    Stop,
    Then,
}

/// Cuts at `,`, `;`, "and", "or" and "then". Each piece comes with the strongest separator before it.
pub fn split(intent: &str, at_sentences: bool) -> Vec<(Separator, Phrase)> {
    let mut pieces: Vec<(Separator, Phrase)> = Vec::new();
    let mut pending = Some(Separator::Stop);
    for token in tokens(intent) {
        let bare = token.trim_matches(|c: char| !is_in_word(c) && !matches!(c, '+' | '#')).to_lowercase();
        match bare.as_str() {
            "and" | "or" | "and/or" => pending = pending.max(Some(Separator::Conjunction)),
            "then" => pending = Some(Separator::Then),
            _ => append(&mut pieces, &mut pending, &bare),
        }
        let ending = token.trim_end_matches([' ', '\t', '\r', '"', '\'', ')']);
        let ends_sentence = ending.ends_with(['.', '?', '!', '\n']) && !is_abbreviation(&bare);
        if ending.ends_with(';') || (at_sentences && ends_sentence) {
            pending = pending.max(Some(Separator::Stop));
        } else if ending.ends_with(',') {
            pending = pending.max(Some(Separator::Comma));
        }
    }
    pieces
}

fn append(pieces: &mut Vec<(Separator, Phrase)>, pending: &mut Option<Separator>, token: &str) {
    for (position, word) in words(token).enumerate() {
        if pieces.last().is_some_and(|(_, phrase)| phrase.words.len() >= MAX_PHRASE_WORDS) {
            *pending = (*pending).max(Some(Separator::Stop));
        }
        if let Some(separator) = pending.take() {
            pieces.push((separator, Phrase { follows: separator == Separator::Then, ..Phrase::default() }));
        }
        if let Some((_, phrase)) = pieces.last_mut() {
            phrase.words.push(word);
            if position == 0 && !is_filler(token) {
                phrase.show(token);
            }
        }
    }
}

/// Runs that end in a space, comma or semicolon. "1,000" stays whole.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|c: char| c.is_whitespace() || c == ';').flat_map(|run| {
        let is_number = !run.contains(char::is_alphabetic);
        run.split_inclusive(move |c| c == ',' && !is_number)
    })
}

fn is_abbreviation(token: &str) -> bool {
    matches!(token, "e.g" | "i.e" | "u.s" | "u.k" | "vs" | "sr" | "jr" | "dr" | "mr" | "ms" | "mrs" | "inc")
}

/// Joins again the pieces that `belong_together`, and drops those that ask for nothing.
pub fn phrases(
    pieces: Vec<(Separator, Phrase)>,
    belong_together: impl Fn(&Phrase, Separator, &Phrase) -> bool,
    asks: impl Fn(&Phrase) -> bool,
) -> Vec<Phrase> {
    let mut phrases: Vec<Phrase> = Vec::new();
    for (separator, piece) in pieces {
        match phrases.last_mut() {
            Some(last)
                if separator <= Separator::Comma
                    && last.words.len() + piece.words.len() <= MAX_PHRASE_WORDS
                    && belong_together(last, separator, &piece) =>
            {
                last.show(&piece.text);
                last.words.extend(piece.words);
            }
            _ => phrases.push(piece),
        }
    }
    // The "then" of a dropped piece passes to the next: "then, if you can, release".
    let mut follows = false;
    phrases.retain_mut(|phrase| {
        phrase.follows |= follows;
        let kept = !phrase.text.is_empty() && asks(phrase);
        follows = phrase.follows && !kept;
        kept
    });
    phrases
}

impl Phrase {
    pub fn meaningful_words(&self) -> impl DoubleEndedIterator<Item = &Word> {
        self.words.iter().filter(|word| has_meaning(word))
    }

    fn show(&mut self, text: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(text);
    }
}
