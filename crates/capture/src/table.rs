//! Reads a CSV table as people save it, in bounded memory and on several cores.

mod head;
mod row;
mod split;
mod watch;

pub use head::{Column, Head};
pub use row::Row;
pub use watch::Watch;

use super::LoadError;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::collections::VecDeque;
use std::io::Read;
use std::ops::ControlFlow;

/// The largest file that is read: some 200 million of our rows.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
const MAX_ROW_BYTES: usize = 256 << 10;
const BLOCK_BYTES: usize = 2 * MAX_ROW_BYTES;
/// More would only wait for the one thread that takes the rows in order.
const MAX_BLOCKS_AT_ONCE: usize = 6;
/// How many rows at the top show how a file writes its numbers.
const SAMPLE_ROWS: usize = 200;

/// Turns rows into values. Each block of rows gets a clone.
pub trait Parser: Clone + Send {
    type Item: Send;
    /// Whether a row may leave out cells at its end.
    fn is_ragged(&self) -> bool {
        false
    }

    /// The value counts only if `row` has met no fault.
    fn parse(&mut self, row: &Row) -> Self::Item;
}

pub struct Table<'a> {
    pub head: Head,
    blocks: Blocks<'a>,
}

impl<'a> Table<'a> {
    /// Finds the header: the line with the most names that `knows`, which gets them in lower case.
    /// `expected` describes such a line.
    pub fn open(
        input: impl Read + 'a,
        knows: impl Fn(&str) -> bool,
        expected: &str,
    ) -> Result<Self, LoadError> {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        let mut blocks = Blocks {
            input: Box::new(text),
            pending: Vec::new(),
            filled: 0,
            bytes_read: 0,
            at_end: false,
            is_done: false,
        };
        blocks.fill()?;
        let (head, end) = Head::find(&blocks.pending, knows, expected)?;
        blocks.pending.drain(..end);
        blocks.filled -= end;
        let mut table = Self { head, blocks };
        let mut cells = Vec::new();
        table.sample(|row| cells.push(row.cells().map(<[u8]>::to_vec).collect()));
        table.head.learn_numbers(&cells);
        Ok(table)
    }

    /// Shows the first rows, whatever their faults.
    pub fn sample(&self, mut look: impl FnMut(&Row)) {
        let mut left = SAMPLE_ROWS;
        split::rows(&self.blocks.pending, &self.head, |row, _| {
            look(row);
            left -= 1;
            match left {
                0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
    }

    /// Gives `take` each row's value, in order; it may refuse one. There is at least one row.
    /// Returns a note if the last was cut short and left out.
    pub fn read<P: Parser>(
        self,
        parser: &P,
        mut take: impl FnMut(&P::Item) -> Result<(), String>,
    ) -> Result<Option<String>, LoadError> {
        let Self { head, mut blocks } = self;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (mut line, mut any, mut note) = (head.line + 1, false, None);
        std::thread::scope(|scope| {
            // Fresh memory for each block would cost as much as finding its cells.
            let (mut parsing, mut spare) = (VecDeque::new(), None);
            loop {
                while parsing.len() < (cores + 1).min(MAX_BLOCKS_AT_ONCE) && !blocks.is_done {
                    let (bytes, items) = spare.take().unwrap_or_default();
                    let (block, parser, head) = (blocks.next(&head, bytes)?, parser.clone(), &head);
                    let work = move || Parsed::new(block, parser, head, items);
                    parsing.push_back(std::thread::Builder::new().spawn_scoped(scope, work)?);
                }
                let Some(thread) = parsing.pop_front() else {
                    return Ok(());
                };
                let parsed = thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                let line_at = |offset| line + split::count_lines(&parsed.bytes[..offset]);
                for (offset, item) in &parsed.items {
                    take(item).map_err(|problem| LoadError::at(line_at(*offset), problem))?;
                    any = true;
                }
                match parsed.stop {
                    Some((offset, Stop::Fault(problem))) => {
                        return Err(LoadError::at(line_at(offset), problem));
                    }
                    Some((offset, Stop::CutShort)) => note = Some(line_at(offset)),
                    None => {}
                }
                line += parsed.lines;
                spare = Some((parsed.bytes, parsed.items));
            }
        })?;
        match note {
            _ if any => {
                Ok(note
                    .map(|line| format!("The last row, line {line}, is cut short and left out.")))
            }
            Some(line) => Err(LoadError::at(line, "the only row is cut short")),
            None => Err(head.fault("no rows follow the header")),
        }
    }
}

/// Cuts the input into runs of whole rows.
struct Blocks<'a> {
    input: Box<dyn Read + 'a>,
    /// The next block. Only its first `filled` bytes have been read.
    pending: Vec<u8>,
    filled: usize,
    bytes_read: u64,
    /// Whether the input has ended, and whether its last block has been handed out.
    at_end: bool,
    is_done: bool,
}

struct Block {
    bytes: Vec<u8>,
    is_last: bool,
}

impl Blocks<'_> {
    fn fill(&mut self) -> Result<(), LoadError> {
        self.pending.resize(BLOCK_BYTES, 0);
        while self.filled < BLOCK_BYTES && !self.at_end {
            let count = self.input.read(&mut self.pending[self.filled..])?;
            (self.filled, self.at_end) = (self.filled + count, count == 0);
            self.bytes_read += count as u64;
        }
        self.pending.truncate(self.filled);
        match self.bytes_read {
            ..=MAX_FILE_BYTES => Ok(()),
            _ => Err(LoadError::TooLarge),
        }
    }

    /// The block after it is read into `spare`.
    fn next(&mut self, head: &Head, mut spare: Vec<u8>) -> Result<Block, LoadError> {
        self.fill()?;
        // A block with no row's end in it goes on whole, to be refused for its length.
        let cut = (!self.at_end).then(|| split::last_row_start(&self.pending, head));
        let rest = self.pending.drain(cut.flatten().unwrap_or(self.filled)..);
        spare.resize(BLOCK_BYTES, 0);
        spare[..rest.len()].copy_from_slice(rest.as_slice());
        (self.filled, self.is_done) = (rest.count(), self.at_end);
        Ok(Block {
            bytes: std::mem::replace(&mut self.pending, spare),
            is_last: self.at_end,
        })
    }
}

enum Stop {
    Fault(String),
    CutShort,
}

/// A block's values, each with the offset of its row.
struct Parsed<T> {
    bytes: Vec<u8>,
    lines: u64,
    items: Vec<(usize, T)>,
    stop: Option<(usize, Stop)>,
}

impl<T> Parsed<T> {
    fn new<P: Parser<Item = T>>(
        block: Block,
        mut parser: P,
        head: &Head,
        mut items: Vec<(usize, T)>,
    ) -> Self {
        let Block { bytes, is_last } = block;
        let lines = split::count_lines(&bytes);
        let mut stop = None;
        items.clear();
        split::rows(&bytes, head, |row, place| {
            let (text, after) = (&bytes[place.clone()], &bytes[place.end..]);
            let ends_file = is_last && after.trim_ascii().is_empty();
            let unfinished = ends_file && after.is_empty();
            items.push((place.start, parser.parse(row)));
            let is_short = row.len() < head.width();
            let fault = if text.len() > MAX_ROW_BYTES {
                Some(Stop::Fault(too_long()))
            } else if ends_file && split::has_open_quote(text) {
                Some(Stop::Fault("a quote is never closed".into()))
            } else if (is_short && ends_file && !parser.is_ragged())
                || (unfinished && row.looks_cut())
            {
                Some(Stop::CutShort)
            } else {
                row.fault(parser.is_ragged()).map(Stop::Fault)
            };
            let Some(fault) = fault else {
                return ControlFlow::Continue(());
            };
            stop = items.pop().map(|(offset, _)| (offset, fault));
            ControlFlow::Break(())
        });
        Self {
            bytes,
            lines,
            items,
            stop,
        }
    }
}

fn too_long() -> String {
    let limit = MAX_ROW_BYTES >> 10;
    format!("it is longer than {limit} KiB: this is no table, or a quote is never closed")
}
