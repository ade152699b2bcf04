//! Load files: a CSV with a frame's `cpu_ms` and `gpu_ms` in each row.

use crate::timing::Load;
use std::io::Read;
use std::ops::RangeInclusive;

/// About twenty million rows, or a capture of a million.
const MAX_BYTES: u64 = 256 << 20;
/// The header is looked for in this many lines, since titles and `#` lines may come first.
const HEADER_LINES: usize = 1000;
const COLUMNS: [(&str, RangeInclusive<f64>); 2] =
    [("cpu_ms", Load::CPU_MS), ("gpu_ms", Load::GPU_MS)];

/// Why a load file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is past the size limit.
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// A line is wrong.
    #[error("line {line}: {problem}")]
    Line {
        /// From 1.
        line: u64,
        /// What is wrong, and in which column.
        problem: String,
    },
}

/// Reads each frame's CPU and GPU milliseconds. There is at least one frame.
///
/// Other columns, titles above the header and blank rows are passed over. The delimiter is a
/// comma, a semicolon or a tab, and a number may have a decimal comma.
pub fn read_load(input: impl Read) -> Result<Vec<(f64, f64)>, LoadError> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(LoadError::TooLarge);
    }
    let text = encoding_rs::UTF_8
        .decode(&bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let header = find_header(&text)?;
    let mut costs = Vec::new();
    let (mut rows, mut row) = (
        reader(&text[header.end..], header.delimiter),
        csv::StringRecord::new(),
    );
    let mut counted = (header.end, header.line + 1);
    while rows.read_record(&mut row).map_err(std::io::Error::from)? {
        // The reader's own position is that of any empty lines before the row.
        let begin = header.end
            + row
                .position()
                .map_or(0, |position| position.byte() as usize);
        let begin = text.len() - text[begin..].trim_start_matches('\n').len();
        counted = (
            begin,
            counted.1 + text[counted.0..begin].matches('\n').count() as u64,
        );
        if row.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        costs.push(header.costs(&row).map_err(|problem| LoadError::Line {
            line: counted.1,
            problem,
        })?);
    }
    // The reader lets an open quote swallow the rest of the file as the last row.
    let last_row = text[counted.0..].trim_end();
    if last_row.contains('\n') && last_row.matches('"').count() % 2 == 1 {
        return Err(LoadError::Line {
            line: counted.1,
            problem: "a quote is never closed".into(),
        });
    }
    if costs.is_empty() {
        return Err(LoadError::Line {
            line: header.line,
            problem: "no rows follow the header".into(),
        });
    }
    Ok(costs)
}

struct Header {
    line: u64,
    /// Where the rows begin in the text.
    end: usize,
    delimiter: u8,
    width: usize,
    columns: [usize; 2],
}

impl Header {
    fn costs(&self, row: &csv::StringRecord) -> Result<(f64, f64), String> {
        if row
            .iter()
            .skip(self.width)
            .any(|cell| !cell.trim().is_empty())
        {
            let (cells, width) = (row.len(), self.width);
            return Err(format!(
                "{cells} cells under {width} column names; with decimal commas, separate cells by semicolons"
            ));
        }
        let cost = |which: usize| {
            let (index, (name, range)) = (self.columns[which], &COLUMNS[which]);
            let cell = row.get(index).unwrap_or_default().trim();
            let number = cell.parse().or_else(|_| cell.replace(',', ".").parse());
            number.ok().filter(|ms| range.contains(ms)).ok_or_else(|| {
                let (shown, least, most) = (cell.chars().take(40).collect::<String>(), range.start(), range.end());
                format!("column {} ({name}): expected a number in the range {least} to {most}, not {shown:?}", index + 1)
            })
        };
        Ok((cost(0)?, cost(1)?))
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

fn find_header(text: &str) -> Result<Header, LoadError> {
    let mut nearest = LoadError::Line {
        line: 1,
        problem: "expected a header with the columns cpu_ms and gpu_ms".into(),
    };
    let mut end = 0;
    for (line, content) in (1..).zip(text.split_inclusive('\n').take(HEADER_LINES)) {
        end += content.len();
        for delimiter in *b",;\t" {
            let Some(Ok(names)) = reader(content, delimiter).into_records().next() else {
                continue;
            };
            let places = COLUMNS.map(|(name, _)| {
                let matches = |(_, cell): &(usize, &str)| {
                    cell.trim().trim_matches('"').eq_ignore_ascii_case(name)
                };
                names
                    .iter()
                    .enumerate()
                    .filter(matches)
                    .map(|(index, _)| index)
                    .collect::<Vec<_>>()
            });
            // A trailing delimiter makes no column.
            let width = names.len()
                - names
                    .iter()
                    .rev()
                    .take_while(|name| name.trim().is_empty())
                    .count();
            let problem = match places.each_ref().map(Vec::as_slice) {
                [[], []] => continue,
                [&[cpu], &[gpu]] => {
                    return Ok(Header {
                        line,
                        end,
                        delimiter,
                        width,
                        columns: [cpu, gpu],
                    });
                }
                [[], _] => "the header has no column cpu_ms",
                [_, []] => "the header has no column gpu_ms",
                _ => "the header has a column cpu_ms or gpu_ms twice",
            };
            nearest = LoadError::Line {
                line,
                problem: problem.into(),
            };
        }
    }
    Err(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_spreadsheets_save_them_give_the_clean_result() {
        let utf16: Vec<u8> = "\u{feff}cpu_ms\tgpu_ms\r\n1.5\t4\r\n2\t0.25\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let files = [
            "cpu_ms,gpu_ms\n1.5,4\n2,0.25",
            "\u{feff}cpu_ms,gpu_ms\r\n1.5,4\r\n\r\n2,0.25\r\n,\r\n",
            "sep=;\nMy load, \"heavy\n;\nCPU_MS;GPU_ms;\n1,5;4;\n2;2,5E-01;\n",
            "# device: x\nframe, gpu_ms ,note,cpu_ms\r0,4,\"a,\nb\",1.5\r1,\"0,25\",,2\r",
        ];
        for file in files.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
            assert_eq!(
                read_load(file).ok(),
                Some(vec![(1.5, 4.0), (2.0, 0.25)]),
                "{}",
                String::from_utf8_lossy(file)
            );
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line_and_column() {
        for (file, message) in [
            ("", "line 1: expected a header"),
            ("1,4\n2,4\n", "line 1: expected a header"),
            (
                "title\ncpu_ms,gpu\n1,4\n",
                "line 2: the header has no column gpu_ms",
            ),
            (
                "cpu_ms,gpu_ms,gpu_ms\n1,4,5\n",
                "line 1: the header has a column cpu_ms or gpu_ms twice",
            ),
            ("cpu_ms,gpu_ms\n\n", "line 1: no rows"),
            (
                "cpu_ms,gpu_ms\r\n1,4\r\n\r\n\r\n-1,4\r\n",
                "line 5: column 1 (cpu_ms): expected a number in the range 0 to 1000",
            ),
            ("cpu_ms,gpu_ms\n#DIV/0!,4\n", "line 2: column 1 (cpu_ms)"),
            (
                "cpu_ms,gpu_ms,note\n1,4,\"a\n2,4,b\n",
                "line 2: a quote is never closed",
            ),
            ("cpu_ms,gpu_ms,\n1,5,4\n", "line 2: 3 cells under 2"),
            ("cpu_ms,gpu_ms\n1,NaN\n", "line 2: column 2 (gpu_ms)"),
            ("cpu_ms,gpu_ms\n1,1e9\n", "line 2: column 2 (gpu_ms)"),
            ("cpu_ms,gpu_ms\n1,4\n1\n", "line 3: column 2 (gpu_ms)"),
            (
                "cpu_ms,gpu_ms\n1,5,4,2\n",
                "line 2: 4 cells under 2 column names",
            ),
        ] {
            let error = read_load(file.as_bytes())
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            assert!(error.starts_with(message), "{file:?} gave {error:?}");
        }
    }
}
