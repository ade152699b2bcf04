//! Reads a CSV table as people save it, in bounded memory and on several cores.

mod block;
mod head;
mod row;
mod watch;

pub use head::{Column, Head};
pub use row::Row;
pub use watch::Watch;

use super::LoadError;
use block::{Block, Blocks};
use std::collections::VecDeque;
use std::io::Read;
use std::ops::{ControlFlow, Range};

/// The largest file that is read: some 200 million of our rows.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
const MAX_ROW_BYTES: usize = 256 << 10;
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

    /// Whether a row is no data, such as a footer.
    fn skips(&self, _row: &Row) -> bool {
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
        text: impl Read + 'a,
        knows: impl Fn(&str) -> bool,
        expected: &str,
    ) -> Result<Self, LoadError> {
        let mut blocks = Blocks::new(text)?;
        let (head, end) = Head::find(&blocks.pending.bytes, knows, expected)?;
        blocks.split_to(end);
        let mut table = Self { head, blocks };
        let mut cells = Vec::new();
        table.sample(|row| cells.push(row.cells().map(<[u8]>::to_vec).collect()));
        table.head.learn_numbers(&cells);
        Ok(table)
    }

    /// Shows the first rows, whatever their faults.
    pub fn sample(&self, mut look: impl FnMut(&Row)) {
        let mut left = SAMPLE_ROWS;
        rows(&self.blocks.pending, &self.head, |row, _| {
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
        let at_once = (cores + 1).min(MAX_BLOCKS_AT_ONCE);
        let (mut any, mut cut_line) = (false, None);
        std::thread::scope(|scope| {
            // Fresh memory for each block's rows would cost a page fault every few rows.
            let (mut parsing, mut spare_rows) = (VecDeque::new(), Vec::new());
            loop {
                while parsing.len() < at_once
                    && let Some(block) = blocks.next(head.delimiter)?
                {
                    let (parser, head) = (parser.clone(), &head);
                    let rows = std::mem::take(&mut spare_rows);
                    let work = move || (parse(&block, parser, head, rows), block);
                    parsing.push_back(std::thread::Builder::new().spawn_scoped(scope, work)?);
                }
                let Some(thread) = parsing.pop_front() else {
                    return Ok(());
                };
                let (rows, block) = thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                for (offset, row) in &rows {
                    let fault = |problem| LoadError::at(block.line_at(*offset), problem);
                    match row {
                        Parsed::Value(item) => {
                            take(item).map_err(fault)?;
                            any = true;
                        }
                        Parsed::Fault(problem) => return Err(fault(problem.clone())),
                        Parsed::CutShort => cut_line = Some(block.line_at(*offset)),
                    }
                }
                spare_rows = rows;
            }
        })?;
        let note = |line| format!("The last row, line {line}, is cut short and left out.");
        match cut_line {
            _ if any => Ok(cut_line.map(note)),
            Some(line) => Err(LoadError::at(line, "the only row is cut short")),
            None => Err(head.fault("no rows follow the header")),
        }
    }
}

type Rows<T> = Vec<(usize, Parsed<T>)>;

/// What a row comes to.
enum Parsed<T> {
    Value(T),
    Fault(String),
    /// The file ends before the row does.
    CutShort,
}

/// The block's rows, each with its offset, up to the first that has no value. They replace what is in `parsed`.
fn parse<P: Parser>(
    block: &Block,
    mut parser: P,
    head: &Head,
    mut parsed: Rows<P::Item>,
) -> Rows<P::Item> {
    let ragged = parser.is_ragged();
    parsed.clear();
    rows(block, head, |row, place| {
        if parser.skips(row) {
            return ControlFlow::Continue(());
        }
        let (text, after) = (&block.bytes[place.clone()], &block.bytes[place.end..]);
        let ends_file = block.is_last && after.trim_ascii().is_empty();
        let item = parser.parse(row);
        let lacks_cells = row.len() < *head.row_cells.start() && !ragged;
        let stop = if text.len() > MAX_ROW_BYTES {
            Parsed::Fault(too_long())
        } else if ends_file && has_open_quote(text) {
            Parsed::Fault("a quote is never closed".into())
        } else if ends_file && (lacks_cells || (after.is_empty() && row.looks_cut())) {
            Parsed::CutShort
        } else if let Some(problem) = row.fault(ragged) {
            Parsed::Fault(problem)
        } else {
            parsed.push((place.start, Parsed::Value(item)));
            return ControlFlow::Continue(());
        };
        parsed.push((place.start, stop));
        ControlFlow::Break(())
    });
    parsed
}

/// Gives `each` every row that is not blank, and its place in the block.
fn rows(block: &Block, head: &Head, mut each: impl FnMut(&Row, Range<usize>) -> ControlFlow<()>) {
    block::records(&block.bytes, head.delimiter, |record, place| {
        let row = Row::new(head, record);
        match row.cells().all(<[u8]>::is_empty) {
            true => ControlFlow::Continue(()),
            false => each(&row, place),
        }
    });
}

/// Whether an unclosed quote has made one row of several lines.
fn has_open_quote(row: &[u8]) -> bool {
    let quotes = row.iter().filter(|&&byte| byte == b'"').count();
    quotes % 2 == 1 && (row.contains(&b'\n') || row.contains(&b'\r'))
}

fn too_long() -> String {
    let limit = MAX_ROW_BYTES >> 10;
    format!("it is longer than {limit} KiB: this is no table, or a quote is never closed")
}
