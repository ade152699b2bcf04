//! Cuts the input into blocks of whole rows, which can be parsed independently.

use super::{MAX_FILE_BYTES, MAX_ROW_BYTES};
use crate::LoadError;
use memchr::{memchr, memchr_iter, memrchr2};
use simd_csv::ByteRecord;
use std::io::Read;
use std::ops::{ControlFlow, Range};

const BLOCK_BYTES: usize = 2 * MAX_ROW_BYTES;

pub struct Block {
    pub bytes: Vec<u8>,
    first_line: u64,
    pub is_last: bool,
}

impl Block {
    /// The file's line at this offset. LF, CRLF and CR each end a line.
    pub fn line_at(&self, offset: usize) -> u64 {
        let before = &self.bytes[..offset];
        let line_feeds = memchr_iter(b'\n', before).count();
        self.first_line + (line_feeds + lone_returns(before).count()) as u64
    }
}

/// Where a CR ends a line with no LF after it.
fn lone_returns(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'))
}

pub struct Blocks<'a> {
    input: Box<dyn Read + 'a>,
    /// What has been read and not yet handed out. It may end inside a row.
    pub pending: Block,
    bytes_read: u64,
}

impl<'a> Blocks<'a> {
    pub fn new(input: impl Read + 'a) -> Result<Self, LoadError> {
        let mut blocks = Self {
            input: Box::new(input),
            pending: Block {
                bytes: Vec::new(),
                first_line: 1,
                is_last: false,
            },
            bytes_read: 0,
        };
        blocks.fill()?;
        Ok(blocks)
    }

    fn fill(&mut self) -> Result<(), LoadError> {
        let Block { bytes, is_last, .. } = &mut self.pending;
        if !*is_last {
            let room = BLOCK_BYTES - bytes.len();
            bytes.reserve_exact(room);
            let count = self.input.by_ref().take(room as u64).read_to_end(bytes)?;
            *is_last = count < room;
            self.bytes_read += count as u64;
        }
        match self.bytes_read {
            ..=MAX_FILE_BYTES => Ok(()),
            _ => Err(LoadError::TooLarge),
        }
    }

    /// Hands out the first `length` pending bytes.
    pub fn split_to(&mut self, length: usize) -> Block {
        let rest = Block {
            first_line: self.pending.line_at(length),
            bytes: self.pending.bytes.split_off(length),
            is_last: self.pending.is_last,
        };
        std::mem::replace(&mut self.pending, rest)
    }

    pub fn next(&mut self, delimiter: u8) -> Result<Option<Block>, LoadError> {
        self.fill()?;
        let Block { bytes, is_last, .. } = &self.pending;
        // A block in which no row ends is handed out whole, and then refused for its length.
        let cut = (!is_last).then(|| last_row_start(bytes, delimiter));
        let length = cut.flatten().unwrap_or(bytes.len());
        Ok((length > 0).then(|| self.split_to(length)))
    }
}

/// Where the last row begins, which may be unfinished. `None` if no line ends before it.
fn last_row_start(bytes: &[u8], delimiter: u8) -> Option<usize> {
    let after_last_line = |bytes: &[u8]| memrchr2(b'\n', b'\r', bytes).map(|end| end + 1);
    let mut start = None;
    if memchr(b'"', bytes).is_some() {
        // A quoted cell may hold a line ending, so only parsing shows where rows begin.
        records(bytes, delimiter, |_, place| {
            start = Some(place.start);
            ControlFlow::Continue(())
        });
    } else {
        start = after_last_line(bytes.trim_ascii_end());
    }
    // One row and then only blank lines is cut after those. A final CR may be half of a CRLF.
    let whole = || after_last_line(bytes.strip_suffix(b"\r").unwrap_or(bytes));
    start.filter(|&start| start > 0).or_else(whole)
}

/// Gives `each` every record, and its place in `bytes` without the line endings around it.
pub fn records(
    bytes: &[u8],
    delimiter: u8,
    mut each: impl FnMut(&ByteRecord, Range<usize>) -> ControlFlow<()>,
) {
    let mut begin = 0;
    let mut show = |record: &ByteRecord, end: u64| {
        let (end, is_ending) = (end as usize, |byte: &&u8| matches!(byte, b'\n' | b'\r'));
        let start = begin + bytes[begin..end].iter().take_while(is_ending).count();
        let endings = bytes[start..end].iter().rev().take_while(is_ending).count();
        begin = end;
        each(record, start..end - endings).is_continue()
    };
    let mut record = ByteRecord::new();
    // `simd_csv` is twice as fast as `csv`, but it ends no line at a CR, and takes a quote in the
    // middle of a cell for an opening one.
    if memchr(b'"', bytes).is_none() && lone_returns(bytes).next().is_none() {
        let mut reader = simd_csv::TotalReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .from_bytes(bytes);
        while reader.read_byte_record(&mut record) && show(&record, reader.position()) {}
        return;
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(bytes);
    let mut cells = csv::ByteRecord::new();
    // Reading from memory cannot fail when rows may have any length.
    while let Ok(true) = reader.read_byte_record(&mut cells) {
        record.clear();
        cells.iter().for_each(|cell| record.push_field(cell));
        if !show(&record, reader.position().byte()) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_in_the_middle_of_a_cell_is_text() {
        let mut found = Vec::new();
        records(b"1,27\" wide\n2,32\" wide\n", b',', |record, _| {
            found.push(record[1].to_vec());
            ControlFlow::Continue(())
        });
        assert_eq!(found, [b"27\" wide", b"32\" wide"]);
    }
}
