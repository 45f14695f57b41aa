//! English text as words and stems. Nothing here knows any registry.

use std::sync::LazyLock;

use compact_str::CompactString;
use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub type Word = CompactString;
type WordList = LazyLock<HashSet<&'static str>>;

/// Left out of a requested capability.
static FILLERS: WordList = LazyLock::new(|| {
    list("a an the for to of in on at by with from into i we me us my our please some this that is are be")
});

/// Grammar and politeness, which say nothing about a subject.
static FUNCTION_WORDS: WordList = LazyLock::new(|| {
    list(
        "about above across actually after again against all almost along already also although always am
        among and another any anybody anymore anyone anything anyway around as asap away back basically
        because been before being below besides between both but can cannot cant correctly could currently
        did didnt do does doesnt doing dont down during each either else enough etc even ever every
        everybody everyone everything few finally first had has have having he hello her here hers hi him
        his how however if im instead isnt it its itself ive just kindly let lets lot many may maybe might
        more most much must myself never next no nobody nor not nothing now off often once only onto or
        other others ours ourselves out over own per perhaps possibly probably properly quickly quite rather
        really recently regarding same several shall she should simply since so somebody somehow someone
        something sometimes soon still such than thank thanks their them themselves then there these they
        those though through together too toward towards under unless until up upon usually various very via
        vs was were weve what whatever when whenever where whether which while who whom whose why will
        within without wont would yet you your yourself",
    )
});

/// Stems of words that fit a request on any subject: they can tip a ranking but not make a match.
static LIGHT_STEMS: LazyLock<HashSet<Word>> = LazyLock::new(|| {
    "add apply ask begin best better big bring build carry come conduct create day deal decide draft easy
        explain feel figure find get give go good great handle help idea important improve keep kind know
        launch less like look main make month need new one people plan prepare produce provide put recommend
        reduce run say see set show small start sure take tell thing think three today try two use useful
        want way week work write year
        four five six seven eight nine ten twelve twenty thirty fifty dozen hundred thousand"
        .split_whitespace()
        .map(stem)
        .collect()
});

/// British endings and their American forms, tried in order.
const SPELLINGS: [(&str, &str); 16] = [
    ("isational", "izational"),
    ("isations", "izations"),
    ("isation", "ization"),
    ("ising", "izing"),
    ("ised", "ized"),
    ("ises", "izes"),
    ("ise", "ize"),
    ("ysing", "yzing"),
    ("ysed", "yzed"),
    ("yse", "yze"),
    ("ysis", "yze"),
    ("oural", "oral"),
    ("ours", "ors"),
    ("our", "or"),
    ("ammes", "ams"),
    ("amme", "am"),
];

/// Words that the stemmer would confuse with others: "department" with "depart", "international" with "internal".
const OWN_STEMS: [&str; 5] = ["department", "engineer", "international", "organiz", "universit"];

fn list(words: &'static str) -> HashSet<&'static str> {
    words.split_whitespace().collect()
}

/// The whole words of `text` in lower case. "C++", "M&A" and "don't" are one word each; "team's" is "team".
pub fn words(text: &str) -> impl Iterator<Item = Word> {
    text.split(|c: char| !is_in_word(c) && !matches!(c, '\'' | '’' | '&' | '+' | '#')).flat_map(|run| {
        let is_language = run.ends_with("++") || (run.len() == 2 && run.ends_with('#'));
        run.split(move |c| !is_language && matches!(c, '+' | '#')).filter_map(|word| {
            let word = word.strip_suffix("'s").or_else(|| word.strip_suffix("’s")).unwrap_or(word);
            let letters = word.chars().filter(|c| !matches!(c, '\'' | '’' | '&'));
            word.contains(char::is_alphanumeric).then(|| letters.flat_map(char::to_lowercase).nfc().collect())
        })
    })
}

/// An accent may be saved apart from its letter.
pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

pub fn is_filler(word: &str) -> bool {
    FILLERS.contains(word)
}

/// Whether ranking looks at this word at all.
pub fn has_meaning(word: &str) -> bool {
    !is_filler(word) && !FUNCTION_WORDS.contains(word)
}

pub fn is_light(stem: &str) -> bool {
    LIGHT_STEMS.contains(stem) || stem.bytes().all(|byte| byte.is_ascii_digit())
}

/// What the forms of a word share: "planning" and "plans" give "plan".
pub fn stem(word: &str) -> Word {
    // The stemmer's time grows with the square of a word's length, and nothing this long is English.
    if word.len() > 40 {
        return word.into();
    }
    let respelt = SPELLINGS.iter().find_map(|(british, american)| {
        let root = word.strip_suffix(british)?;
        (root.len() >= 3).then(|| format!("{root}{american}"))
    });
    let word = respelt.as_deref().unwrap_or(word);
    // The stemmer leaves the plural on abbreviations: "PRs", "KPIs".
    let is_abbreviation = |root: &&str| {
        root.len() >= 2
            && !root.ends_with('s')
            && !root.trim_end_matches('i').contains(['a', 'e', 'i', 'o', 'u', 'y'])
    };
    let word = word.strip_suffix('s').filter(is_abbreviation).unwrap_or(word);
    match OWN_STEMS.into_iter().find(|own| word.starts_with(own)) {
        Some(own) => own.into(),
        None => Stemmer::create(Algorithm::English).stem(word).into(),
    }
}

/// `"a", "b"`, for explanations.
pub fn quoted<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("\"{}\"", item.as_ref())).collect::<Vec<_>>().join(", ")
}

/// "1 step", "2 steps".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_whole_and_lower_case() {
        let found: Vec<_> = words("The team’s C++/C# M&A-plan: don't read+write #12 & Étude").collect();
        assert_eq!(found, ["the", "team", "c++", "c#", "ma", "plan", "dont", "read", "write", "12", "étude"]);
    }

    #[test]
    fn an_accent_saved_apart_gives_the_same_word() {
        assert_eq!(words("Re\u{301}sume\u{301}").collect::<Vec<_>>(), ["résumé"]);
    }

    #[test]
    fn forms_and_spellings_share_a_stem() {
        for (a, b) in [
            ("planning", "plans"),
            ("kpi", "kpis"),
            ("organisation", "organization"),
            ("analyse", "analysis"),
            ("behaviour", "behaviors"),
            ("programme", "programs"),
            ("prioritising", "prioritize"),
        ] {
            assert_eq!(stem(a), stem(b));
        }
        assert_ne!(stem("four"), stem("for"));
        assert_ne!(stem("internal"), stem("international"));
    }
}
