//! The text of our `#` lines, in which nothing may start a formula or a row in a spreadsheet.

/// `%` comes last, so that it is decoded last.
const ESCAPES: [(char, &str); 4] = [(',', "%2C"), (';', "%3B"), ('"', "%22"), ('%', "%25")];

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        // As in "LLVM 15, 256 bits": the cell that this comma starts is text.
        let next_word = text[at..].strip_prefix(", ");
        let is_prose = next_word.is_some_and(|word| word.starts_with(char::is_alphanumeric));
        match ESCAPES.iter().find(|(own, _)| *own == character) {
            Some((_, code)) if !is_prose => escaped += code,
            _ if character.is_control() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn unescape(text: &str) -> String {
    (ESCAPES.iter()).fold(text.into(), |text, (character, code)| {
        text.replace(code, &character.to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_comes_back_and_starts_no_formula() {
        let text = "a, b,=c;@d, =\"%2C";
        assert_eq!(escape(text), "a, b%2C=c%3B@d%2C =%22%252C");
        assert_eq!(unescape(&escape(text)), text);
    }
}
