//! Users' text, made fit to show.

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
