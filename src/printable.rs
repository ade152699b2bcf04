//! Users' text and paths, made safe to print.

use std::path::Path;

/// Replaces control characters, which a terminal would obey, and those that change the direction of text.
pub fn printable(text: &str) -> String {
    let is_bidi = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || is_bidi(c), "?")
}

/// A path as it may be shown.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
