//! One row's cells as numbers and text.

use super::head::decimals;
use super::{Column, Head};
use simd_csv::ByteRecord;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::RangeInclusive;

/// Thirty years. Sums of such times stay finite.
const MAX_MS: f64 = 1e12;
/// How much of a faulty cell its message quotes.
const QUOTED_CHARS: usize = 40;

/// A cell that is not what was asked for gives `None`, and the row keeps the first such fault.
pub struct Row<'a> {
    head: &'a Head,
    record: &'a ByteRecord,
    fault: OnceCell<(usize, String)>,
}

impl<'a> Row<'a> {
    pub(super) fn new(head: &'a Head, record: &'a ByteRecord) -> Self {
        Self {
            head,
            record,
            fault: OnceCell::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.record.len()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        self.record.iter().map(<[u8]>::trim_ascii)
    }

    /// The cell as it is written.
    #[inline(always)]
    pub fn raw(&self, column: Column) -> &'a [u8] {
        let cell = column.0.and_then(|index| self.record.get(index));
        cell.unwrap_or_default()
    }

    pub fn text(&self, column: Column) -> Cow<'a, str> {
        String::from_utf8_lossy(self.raw(column).trim_ascii())
    }

    /// Whether it has text beyond the last column.
    pub fn is_overlong(&self) -> bool {
        (self.cells().skip(self.head.width())).any(|cell| !cell.is_empty())
    }

    /// Whether the cell holds a plain number. Anything else is no fault.
    pub fn is_number(&self, column: Column) -> bool {
        decimals(self.raw(column).trim_ascii(), b'.').is_some()
    }

    /// The number in `range`. An empty cell or `NA` is unknown, and no fault.
    #[inline(always)]
    pub fn number(&self, column: Column, range: RangeInclusive<f64>) -> Option<f64> {
        let cell = Some(self.raw(column)).filter(|cell| !cell.is_empty())?;
        let number = match (cell, self.head.decimal_mark) {
            // Most cells that are not empty are flags, small counts, or waits of 0.
            (&[digit @ b'0'..=b'9'], _) => Some(f64::from(digit - b'0')),
            (_, b',') => parse_with_comma(cell),
            _ => fast_float2::parse(cell).ok(),
        };
        match number {
            Some(number) if range.contains(&number) => Some(number),
            _ if cell == b"NA" => None,
            _ => self.unusual_number(column, range),
        }
    }

    /// A cell with spaces around it, the other decimal mark, or no number at all.
    #[inline(never)]
    fn unusual_number(&self, column: Column, range: RangeInclusive<f64>) -> Option<f64> {
        let cell = self.raw(column).trim_ascii();
        if [&b""[..], b"NA", b"N/A"]
            .iter()
            .any(|unknown| cell.eq_ignore_ascii_case(unknown))
        {
            return None;
        }
        let other_mark = b'.' + b',' - self.head.decimal_mark;
        let may_be_thousands = decimals(cell, other_mark) == Some(3)
            && cell.len() <= "999,999".len()
            && cell[0] != b'0';
        if may_be_thousands {
            let mark = char::from(self.head.decimal_mark);
            return self.refuse(
                column,
                format!("the decimal mark {mark:?} of the other rows and no thousands separator"),
            );
        }
        let number = self.text(column).replace(',', ".").parse().ok();
        number
            .filter(|number| range.contains(number))
            .or_else(|| self.refuse_number(column, range))
    }

    /// As [`Self::number`], for a cell that may not be unknown.
    #[inline(always)]
    pub fn known(&self, column: Column, range: RangeInclusive<f64>) -> f64 {
        self.number(column, range.clone())
            .or_else(|| self.refuse_number(column, range))
            .unwrap_or_default()
    }

    pub const DURATION: RangeInclusive<f64> = 0.0..=MAX_MS;
    pub const INSTANT: RangeInclusive<f64> = -MAX_MS..=MAX_MS;

    #[inline(always)]
    pub fn duration(&self, column: Column) -> Option<f64> {
        self.number(column, Self::DURATION)
    }

    #[inline(always)]
    pub fn instant(&self, column: Column) -> Option<f64> {
        self.number(column, Self::INSTANT)
    }

    #[inline(always)]
    pub fn count(&self, column: Column) -> Option<u32> {
        (self.number(column, 0.0..=u32::MAX.into())).map(|count| count as u32)
    }

    /// 0 or 1, or the words that spreadsheets and pandas make of them.
    #[inline(always)]
    pub fn flag(&self, column: Column) -> bool {
        match self.raw(column) {
            [b't' | b'T', ..] | [b'f' | b'F', ..] => {
                self.one_of(
                    column,
                    [true, false],
                    |on| if on { "true" } else { "false" },
                ) == Some(true)
            }
            _ => self.number(column, 0.0..=1.0) == Some(1.0),
        }
    }

    /// The choice that the cell names. An empty cell is no fault.
    pub fn one_of<T: Copy, const N: usize>(
        &self,
        column: Column,
        choices: [T; N],
        name: fn(T) -> &'static str,
    ) -> Option<T> {
        let cell = Some(self.raw(column).trim_ascii()).filter(|cell| !cell.is_empty())?;
        (choices.into_iter())
            .find(|&choice| cell.eq_ignore_ascii_case(name(choice).as_bytes()))
            .or_else(|| self.refuse(column, format!("one of {}", choices.map(name).join(", "))))
    }

    #[cold]
    fn refuse_number(&self, column: Column, range: RangeInclusive<f64>) -> Option<f64> {
        let expected = match range.into_inner() {
            (0.0, MAX_MS..) => "a number that is not negative".into(),
            (_, MAX_MS..) => "a number".into(),
            (least, most) => format!("a number in the range {least} to {most}"),
        };
        self.refuse(column, expected)
    }

    /// Notes that the cell is not what was `expected`.
    #[cold]
    pub fn refuse<T>(&self, column: Column, expected: String) -> Option<T> {
        let _ = self.fault.set((column.0?, expected));
        None
    }

    /// What is wrong with the row, if anything.
    pub(super) fn fault(&self, ragged: bool) -> Option<String> {
        let (cells, width) = (self.len(), self.head.width());
        let (&fewest, &most) = (self.head.row_cells.start(), self.head.row_cells.end());
        if cells > most && self.is_overlong() {
            return Some(format!(
                "{cells} cells under {width} column names; with decimal commas, separate cells by semicolons"
            ));
        } else if cells < fewest && !ragged {
            return Some(format!("only {cells} cells under {width} column names"));
        }
        let (index, expected) = self.fault.get()?;
        let shown: String = self
            .text(Column(Some(*index)))
            .chars()
            .take(QUOTED_CHARS)
            .collect();
        let name = &self.head.names[*index];
        Some(format!(
            "column {} ({name}): expected {expected}, not {shown:?}",
            index + 1
        ))
    }

    /// Whether a row that has no line ending stops too soon: before a cell that is needed, or
    /// before the last cell's last digit.
    pub(super) fn looks_cut(&self) -> bool {
        let last = self.cells().last().unwrap_or_default();
        let faulty = self.fault.get().map(|&(index, _)| index);
        let is_full = self.len() == self.head.width();
        let lacks_digits = self.head.last_decimals.is_some_and(|usual| {
            last.is_empty() || decimals(last, self.head.decimal_mark).is_some_and(|own| own < usual)
        });
        let is_stump = matches!(last, b"" | b"-" | b"N") || last.starts_with(b"0x");
        faulty.is_some_and(|index| index >= self.len() || (index + 1 == self.len() && is_stump))
            || (is_full && lacks_digits)
    }
}

/// A number with a decimal comma, and no point.
fn parse_with_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 32];
    let swapped = buffer.get_mut(..cell.len())?;
    for (swapped, &byte) in swapped.iter_mut().zip(cell) {
        *swapped = match byte {
            b',' => b'.',
            b'.' => return None,
            _ => byte,
        };
    }
    fast_float2::parse(swapped).ok()
}
