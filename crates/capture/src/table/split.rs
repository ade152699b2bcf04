//! Bytes into lines, rows and cells.

use super::{Head, Row};
use memchr::{memchr, memchr2, memchr2_iter, memrchr2};
use std::ops::{ControlFlow, Range};
use wide::u8x16;

/// Each line without its ending, and where the next begins. LF, CRLF and CR all end one.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (begin, rest) = (next, bytes.get(next..).filter(|rest| !rest.is_empty())?);
        let end = begin + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next = bytes
            .len()
            .min(end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")));
        Some((begin..end, next))
    })
}

/// The number of line endings.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let ends = memchr2_iter(b'\n', b'\r', bytes);
    ends.filter(|&at| !bytes[at..].starts_with(b"\r\n")).count() as u64
}

/// Shows each row that is not blank, with its place in `bytes`.
pub fn rows(
    bytes: &[u8],
    head: &Head,
    mut each: impl FnMut(&Row, Range<usize>) -> ControlFlow<()>,
) {
    let mut show = |text: &[u8], starts: &[usize], place| {
        let row = Row::new(head, text, starts);
        match row.cells().all(<[u8]>::is_empty) {
            true => ControlFlow::Continue(()),
            false => each(&row, place),
        }
    };
    let mut starts = Vec::new();
    // Without quotes, which is how every tool writes, cells can be found several times as fast.
    if memchr(b'"', bytes).is_none() {
        let _ = lines(bytes).try_for_each(|(place, _)| {
            let line = &bytes[place.clone()];
            find_starts(line, head.delimiter, &mut starts);
            show(line, &starts, place)
        });
        return;
    }
    let mut text = Vec::new();
    records(bytes, head.delimiter, |record, place| {
        text.clear();
        starts.clear();
        for cell in record {
            starts.push(text.len());
            text.extend(cell.iter().chain(&[head.delimiter]));
        }
        starts.push(text.len());
        show(&text, &starts, place)
    });
}

/// Where each cell starts, and where one more would.
fn find_starts(line: &[u8], delimiter: u8, starts: &mut Vec<usize>) {
    starts.clear();
    starts.push(0);
    let (whole, tail) = line.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..tail.len()].copy_from_slice(tail);
    for (index, chunk) in whole.iter().chain([&padded]).enumerate() {
        let lanes = chunk.as_chunks::<16>().0.iter().rev();
        let mut found = lanes.fold(0u64, |found, lane| {
            let matches = u8x16::from(*lane).simd_eq(u8x16::splat(delimiter));
            found << 16 | u64::from(matches.to_bitmask() as u16)
        });
        starts.extend((0..found.count_ones()).map(|_| {
            let bit = found.trailing_zeros() as usize;
            found &= found - 1;
            index * 64 + bit + 1
        }));
    }
    starts.push(line.len() + 1);
}

/// Shows each record, with its place less the line endings around it.
pub fn records(
    bytes: &[u8],
    delimiter: u8,
    mut each: impl FnMut(&csv::ByteRecord, Range<usize>) -> ControlFlow<()>,
) {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(bytes);
    let (mut record, mut begin) = (csv::ByteRecord::new(), 0);
    let is_ending = |byte: &&u8| matches!(byte, b'\n' | b'\r');
    // Bytes in memory, in rows of any length, cannot fail.
    while let Ok(true) = reader.read_byte_record(&mut record) {
        let end = reader.position().byte() as usize;
        begin += bytes[begin..end].iter().take_while(is_ending).count();
        let endings = bytes[begin..end].iter().rev().take_while(is_ending).count();
        if each(&record, begin..end - endings).is_break() {
            return;
        }
        begin = end;
    }
}

/// Where the last row begins, which may be unfinished. `None` if no other comes before it.
pub fn last_row_start(bytes: &[u8], head: &Head) -> Option<usize> {
    let after_last_line = |bytes: &[u8]| memrchr2(b'\n', b'\r', bytes).map(|end| end + 1);
    let mut start = None;
    if memchr(b'"', bytes).is_some() {
        records(bytes, head.delimiter, |_, place| {
            start = Some(place.start);
            ControlFlow::Continue(())
        });
    } else {
        start = after_last_line(bytes.trim_ascii_end());
    }
    // Or else nothing but blank lines follow the one row. A last CR may be half of a CRLF.
    let whole = || after_last_line(bytes.strip_suffix(b"\r").unwrap_or(bytes));
    start.filter(|&start| start > 0).or_else(whole)
}

/// Whether a quote has swallowed the lines after it.
pub fn has_open_quote(row: &[u8]) -> bool {
    memchr2(b'\n', b'\r', row).is_some() && memchr::memchr_iter(b'"', row).count() % 2 == 1
}
