//! What stands above a table's rows, and how the rows are written.

use super::{MAX_ROW_BYTES, block, too_long};
use crate::LoadError;
use std::ops::{ControlFlow, Range, RangeInclusive};

/// The header is looked for in this many lines, since titles and facts may come first.
const HEADER_LINES: usize = 1000;
/// Fewer rows than this may have the same number of decimals by chance.
const MIN_AGREEING_ROWS: usize = 20;

/// A column's place, if the table has it.
#[derive(Clone, Copy, Default)]
pub struct Column(pub(super) Option<usize>);

impl Column {
    pub const FIRST: Self = Self(Some(0));

    pub fn exists(self) -> bool {
        self.0.is_some()
    }
}

pub struct Head {
    /// The header's line, from 1.
    pub line: u64,
    /// The lines above it, less the empty cells and the quotes that spreadsheets add.
    pub above: Vec<String>,
    pub delimiter: u8,
    /// How many cells a row may have. Unless its format says otherwise, one for each column.
    pub row_cells: RangeInclusive<usize>,
    pub(super) names: Vec<String>,
    pub(super) decimal_mark: u8,
    /// How many decimals the last column has, if that is always the same.
    pub(super) last_decimals: Option<usize>,
}

fn bare(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}

/// Each line without its ending, and where the next begins. LF, CRLF and CR each end a line.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (begin, rest) = (next, bytes.get(next..).filter(|rest| !rest.is_empty())?);
        let end = begin + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let ending = 1 + usize::from(bytes[end..].starts_with(b"\r\n"));
        next = bytes.len().min(end + ending);
        Some((begin..end, next))
    })
}

impl Head {
    /// Also returns where the rows begin.
    pub(super) fn find(
        bytes: &[u8],
        knows: impl Fn(&str) -> bool,
        expected: &str,
    ) -> Result<(Self, usize), LoadError> {
        let (mut above, mut best, mut most) = (Vec::new(), None, 0);
        for (place, next) in lines(bytes).take(HEADER_LINES) {
            let text = String::from_utf8_lossy(&bytes[place.clone()]);
            let is_number = |cell| bare(cell).parse::<f64>().is_ok();
            let is_row = !text.starts_with('#') && text.split([',', ';', '\t']).any(is_number);
            let is_too_long = place.len() > MAX_ROW_BYTES;
            if best.is_some() && (is_too_long || is_row) {
                break;
            } else if is_too_long {
                return Err(LoadError::at(above.len() as u64 + 1, too_long()));
            }
            // A single column gets the semicolon, so that its decimal commas do not split it.
            for delimiter in *b";,\t" {
                let cells = text.split(char::from(delimiter));
                let known = cells
                    .filter(|cell| knows(&bare(cell).to_lowercase()))
                    .count();
                if known > most {
                    (best, most) = (Some((above.len(), place.clone(), next, delimiter)), known);
                }
            }
            above.push(bare(text.trim_end_matches([',', ';', '\t', '"', ' '])).to_owned());
        }
        let (index, place, end, delimiter) =
            best.ok_or_else(|| LoadError::at(1, format!("expected {expected}")))?;
        above.truncate(index);
        let mut names = Vec::new();
        block::records(&bytes[place], delimiter, |record, _| {
            let name = |cell| bare(&String::from_utf8_lossy(cell)).to_owned();
            names.extend(record.iter().map(name));
            ControlFlow::Break(())
        });
        // A trailing delimiter makes no column.
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let head = Self {
            line: index as u64 + 1,
            above,
            delimiter,
            row_cells: names.len()..=names.len(),
            names,
            decimal_mark: b'.',
            last_decimals: None,
        };
        Ok((head, end))
    }

    /// Takes the decimal mark, and the last column's decimals, from the first rows.
    pub(super) fn learn_numbers(&mut self, rows: &[Vec<Vec<u8>>]) {
        let with = |mark| {
            let cells = rows.iter().flatten();
            cells.filter(|cell| decimals(cell, mark) > Some(0)).count()
        };
        if with(b',') > with(b'.') {
            self.decimal_mark = b',';
        }
        // The sample's last row may be the one that is cut.
        let width = self.width();
        let cells = (rows.iter().rev().skip(1)).filter_map(|row| row.get(width.checked_sub(1)?));
        let counts: Vec<_> = (cells.filter(|cell| *cell != b"NA"))
            .map(|cell| decimals(cell, self.decimal_mark))
            .collect();
        // One or two decimals prove nothing: a spreadsheet may drop a later row's trailing zeros.
        let same =
            counts.len() >= MIN_AGREEING_ROWS && counts.iter().all(|count| *count == counts[0]);
        self.last_decimals = counts
            .first()
            .and_then(|count| count.filter(|count| same && !matches!(count, 1 | 2)));
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.place(name).is_some()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// How many columns come before the first of this name.
    pub fn place(&self, name: &str) -> Option<usize> {
        (self.names.iter()).position(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn column(&self, name: &str) -> Result<Column, LoadError> {
        let mut places = (0..self.width()).filter(|&at| self.names[at].eq_ignore_ascii_case(name));
        match (places.next(), places.next()) {
            (place, None) => Ok(Column(place)),
            _ => Err(self.fault(format!("the header has the column {name} twice"))),
        }
    }

    /// The first of these columns that the table has.
    pub fn any_of(&self, names: &[&str]) -> Result<Column, LoadError> {
        let found = names.iter().find(|name| self.has(name));
        found.map_or(Ok(Column(None)), |name| self.column(name))
    }

    pub fn fault(&self, problem: impl Into<String>) -> LoadError {
        LoadError::at(self.line, problem)
    }
}

/// The digits after `mark`, if the cell is a plain number.
pub(super) fn decimals(cell: &[u8], mark: u8) -> Option<usize> {
    let mut parts = cell
        .strip_prefix(b"-")
        .unwrap_or(cell)
        .splitn(2, |&byte| byte == mark);
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    (!whole.is_empty() && whole.iter().chain(fraction).all(u8::is_ascii_digit))
        .then_some(fraction.len())
}
