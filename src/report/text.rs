//! Users' text, made fit to show.

/// Replaces what a terminal would obey, and what would turn the text after it round.
pub fn printable(text: &str) -> String {
    let turns = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || turns(c), "?")
}

/// At most `most` characters. The middle goes, since names tend to differ at their ends.
pub fn shortened(text: &str, most: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= most {
        return text.into();
    }
    let (start, end) = (most / 3, characters.len() - (most - most / 3 - 1));
    let parts = [&characters[..start], &['…'], &characters[end..]];
    parts.concat().into_iter().collect()
}

/// A whole number that may be unknown.
pub fn count(count: Option<u64>) -> String {
    count.map_or(crate::timing::figures::UNKNOWN.into(), |count| {
        count.to_string()
    })
}
