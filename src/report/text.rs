//! Shortening and wrapping text.

use textwrap::{Options, WordSplitter};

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

/// The words of `text` with their trailing spaces. A number comes together with its unit, so that
/// no line ends between the two.
pub fn words(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    const UNITS: [&str; 10] = [
        "ms", "µs", "ns", "s", "fps", "Hz", "KiB", "MiB", "GiB", "GB/s",
    ];
    let is_unit =
        |word: &str| UNITS.contains(&word.trim_end_matches([' ', '.', ',', ';', ':', ')']));
    let mut words = text.split_inclusive(' ').peekable();
    std::iter::from_fn(move || {
        let word = words.next()?;
        let is_number = word.trim_end().ends_with(|c: char| c.is_ascii_digit());
        Some((word, words.next_if(|next| is_number && is_unit(next))))
    })
}

/// Breaks lines so that they have at most `width` characters.
pub fn wrapped(text: &str, width: usize) -> String {
    const NO_BREAK: &str = "\u{a0}";
    let joined = text.split('\n').map(|line| {
        let bound: String = (words(line))
            .map(|(word, unit)| unit.map_or(word.into(), |unit| word.replace(' ', NO_BREAK) + unit))
            .collect();
        let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
        textwrap::fill(&bound, options).replace(NO_BREAK, " ")
    });
    joined.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_line_ends_between_a_number_and_its_unit() {
        let text = super::wrapped("it takes 12 ms.\n\nor 3 more", 11);
        assert_eq!(text, "it takes\n12 ms.\n\nor 3 more");
    }
}
