//! Loads to replay: a CSV with each frame's `cpu_ms` and `gpu_ms`, or a PresentMon capture.

pub(crate) mod parts;

use super::log::{self, Columns, Owner};
use super::table::{self, Column, Head, Row, Table};
use super::{LoadError, reader};
use inflight_scenario::Load;
use std::io::Read;

/// Costs are kept in memory, at 16 bytes a frame.
const MAX_FRAMES: usize = 50_000_000;

/// How to take costs from a PresentMon capture.
#[derive(Clone, Debug, PartialEq)]
pub struct ReplayOptions {
    /// The program, process or swapchain. Without it, the swapchain with the most frames.
    pub process: Option<String>,
    /// How much of the CPU busy time counts as work.
    pub cpu_share_percent: f64,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self {
            process: None,
            cpu_share_percent: 100.0,
        }
    }
}

/// Costs by frame, and how they were come by.
#[derive(Clone, Debug)]
pub struct Replay {
    /// Each frame's CPU and GPU milliseconds. There is at least one frame.
    pub costs: Vec<(f64, f64)>,
    /// The same for each submit of each frame, if frames have several. Each frame has as many, so
    /// the length is a multiple of that of `costs`.
    pub parts: Vec<(f64, f64)>,
    /// Whether the CPU times include waits, as PresentMon's do.
    pub cpu_includes_waits: bool,
    /// What was assumed or left out, in sentences.
    pub notes: Vec<String>,
}

/// The costs alone of [`read_replay`], with its defaults.
pub fn read_load(input: impl Read) -> Result<Vec<(f64, f64)>, LoadError> {
    Ok(read_replay(input, &ReplayOptions::default())?.costs)
}

/// Reads each frame's costs from the columns `cpu_ms` and `gpu_ms`, which our captures have too,
/// or from PresentMon's CPU and GPU busy times. Frames of several submits have `cpu_1_ms` and
/// `gpu_1_ms`, `cpu_2_ms` and so on instead.
///
/// Other columns, titles above the header and blank rows are passed over. The delimiter is a
/// comma, a semicolon or a tab, and a number may have a decimal comma.
pub fn read_replay(input: impl Read, options: &ReplayOptions) -> Result<Replay, LoadError> {
    const NEEDS: &str = "cpu_ms and gpu_ms, or PresentMon's MsCPUBusy and MsGPUBusy";
    let table = reader::open(input, &format!("a header with the columns {NEEDS}"))?;
    let head = &table.head;
    if let Some(columns) = parts::Columns::find(head)? {
        return read_costs(table, Source::Parts(columns), options);
    }
    match (head.has("cpu_ms"), head.has("gpu_ms")) {
        (true, true) => {
            let source = Source::whole(head)?;
            return read_costs(table, source, options);
        }
        (true, false) => return Err(head.fault("the header has no column gpu_ms")),
        (false, true) => return Err(head.fault("the header has no column cpu_ms")),
        (false, false) => {}
    }
    if let Ok((parser, ..)) = log::Parser::new(&table)
        && let Columns::PresentMon(columns) = &parser.columns
    {
        return match &columns.missing_costs()[..] {
            [] => read_presentmon(table, &parser, options),
            missing => Err(head.fault(format!(
                "a replay needs each frame's costs, in the columns {NEEDS}; the header has no column {}",
                missing.join(" and no ")
            ))),
        };
    }
    Err(head.fault(format!(
        "a replay needs each frame's costs, in the columns {NEEDS}"
    )))
}

/// Where a row has its costs.
#[derive(Clone)]
enum Source {
    /// `intervals` are a capture's lists, which give the parts of frames that had several.
    Whole {
        cpu: Column,
        gpu: Column,
        intervals: [Column; 2],
        is_capture: bool,
    },
    Parts(parts::Columns),
}

impl Source {
    fn whole(head: &Head) -> Result<Self, LoadError> {
        Ok(Self::Whole {
            cpu: head.column("cpu_ms")?,
            gpu: head.column("gpu_ms")?,
            intervals: [head.column("phases")?, head.column("gpu_intervals")?],
            is_capture: head.has("start_ms"),
        })
    }

    fn is_capture(&self) -> bool {
        matches!(
            self,
            Self::Whole {
                is_capture: true,
                ..
            }
        )
    }
}

impl table::Parser for Source {
    /// A frame's cost, and its parts if it has several.
    type Item = ((f64, f64), Vec<(f64, f64)>);

    /// People leave out a last cell, such as a remark. In a capture, that row is damaged.
    fn is_ragged(&self) -> bool {
        !self.is_capture()
    }

    fn parse(&mut self, row: &Row) -> Self::Item {
        match self {
            Self::Parts(columns) => columns.parse(row),
            Self::Whole {
                cpu,
                gpu,
                intervals,
                is_capture,
            } => {
                let cost = (row.known(*cpu, Load::CPU_MS), row.known(*gpu, Load::GPU_MS));
                let parts = is_capture.then(|| parts::of_capture(row, *intervals, cost));
                (cost, parts.flatten().unwrap_or_default())
            }
        }
    }
}

fn read_costs(table: Table, parser: Source, options: &ReplayOptions) -> Result<Replay, LoadError> {
    let (mut costs, mut all_parts) = (Vec::new(), parts::Parts::default());
    let cut = table.read(&parser, |(cost, parts)| {
        all_parts.push(&costs, *cost, parts)?;
        push(&mut costs, *cost)
    })?;
    let assumed = "Each row's cpu_ms and gpu_ms are replayed as work, in the parts that it lists, whatever its settings; waits and the compose pass are not.";
    let unused =
        "The process and the CPU share apply only to PresentMon's captures, and not to this file.";
    let notes = [
        parser.is_capture().then(|| assumed.into()),
        (*options != ReplayOptions::default()).then(|| unused.into()),
        cut,
    ];
    let notes = notes.into_iter().flatten().collect();
    Ok(Replay {
        costs,
        parts: all_parts.into_costs(),
        cpu_includes_waits: false,
        notes,
    })
}

fn push(costs: &mut Vec<(f64, f64)>, cost: (f64, f64)) -> Result<(), String> {
    costs.push(cost);
    match costs.len() {
        ..=MAX_FRAMES => Ok(()),
        _ => Err(format!("a load has at most {MAX_FRAMES} frames")),
    }
}

/// One swapchain's costs.
#[derive(Default)]
struct Costs {
    known: Vec<(f64, f64)>,
    unknown: u64,
    shortened: u64,
}

fn read_presentmon(
    table: Table,
    parser: &log::Parser,
    options: &ReplayOptions,
) -> Result<Replay, LoadError> {
    let (line, most) = (table.head.line, (*Load::CPU_MS.end(), *Load::GPU_MS.end()));
    let (chains, cut) = log::fold(table, parser, |costs: &mut Costs, frame| {
        let Some((busy_ms, gpu_ms)) = frame.cpu_busy_ms.zip(frame.gpu_busy_ms) else {
            costs.unknown += 1;
            return Ok(());
        };
        let cpu_ms = busy_ms * options.cpu_share_percent / 100.0;
        costs.shortened += u64::from(cpu_ms > most.0 || gpu_ms > most.1);
        push(&mut costs.known, (cpu_ms.min(most.0), gpu_ms.min(most.1)))
    })?;
    let count = chains.len();
    let (owner, costs) = choose(chains, options).map_err(|problem| LoadError::at(line, problem))?;
    if costs.known.iter().all(|&(_, gpu_ms)| gpu_ms == 0.0) {
        let problem = "a replay needs each frame's costs, and no row has both a CPU busy time and a GPU busy time (MsCPUBusy, MsGPUBusy)";
        return Err(LoadError::at(line, problem));
    }
    let notes = [
        Some(format!(
            "CPU work is assumed to be {}% of PresentMon's CPU busy time. That time includes waits, so it is an upper bound on the work, not a measure of it.",
            options.cpu_share_percent
        )),
        Some(
            "GPU work is assumed to be PresentMon's GPU busy time, in one piece on one queue."
                .into(),
        ),
        (count > 1).then(|| format!("Of the file's {count} swapchains, this replays {owner}.")),
        (costs.unknown > 0)
            .then(|| format!("Rows left out for an unknown cost: {}.", costs.unknown)),
        (costs.shortened > 0).then(|| {
            format!(
                "Frames cut down to {} ms of CPU or {} ms of GPU work: {}.",
                most.0, most.1, costs.shortened
            )
        }),
        cut,
    ];
    Ok(Replay {
        costs: costs.known,
        parts: Vec::new(),
        cpu_includes_waits: true,
        notes: notes.into_iter().flatten().collect(),
    })
}

fn choose(
    mut chains: Vec<(Owner, Costs)>,
    options: &ReplayOptions,
) -> Result<(Owner, Costs), String> {
    // Of equals, the first wins.
    chains.reverse();
    let name = options.process.as_deref();
    (chains.into_iter())
        .filter(|(owner, _)| name.is_none_or(|name| owner.is(name)))
        .max_by_key(|(owner, costs)| (!owner.is_compositor(), costs.known.len()))
        .ok_or_else(|| {
            format!(
                "no row has the program, process or swapchain {:?}",
                name.unwrap_or_default()
            )
        })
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
    fn parts_come_from_their_columns_or_from_a_captures_lists() -> Result<(), LoadError> {
        let read = |file: &str| read_replay(file.as_bytes(), &ReplayOptions::default());
        let load = read("GPU_2_ms;cpu_1_ms;gpu_1_ms;cpu_2_ms\r\n3;1,5;2;0\r\n4;1;1;1\r\n")?;
        assert_eq!(load.costs, [(1.5, 5.0), (2.0, 5.0)]);
        assert_eq!(load.parts, [(1.5, 2.0), (0.0, 3.0), (1.0, 1.0), (1.0, 4.0)]);

        let capture = read(
            "start_ms,cpu_ms,gpu_ms,phases,gpu_intervals\n0,1,4,,\n\
             5,3,6,work 1 submit 0 work 2 submit 0,graphics 6 2 graphics 8 4 compose 12 1\n\
             9,1,4,,graphics 10 3 graphics 13 1\n",
        )?;
        let parts = [
            (1.0, 4.0),
            (0.0, 0.0),
            (1.0, 2.0),
            (2.0, 4.0),
            (1.0, 3.0),
            (0.0, 1.0),
        ];
        assert_eq!(capture.parts, parts);
        Ok(())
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
                "line 1: the header has the column gpu_ms twice",
            ),
            ("cpu_ms,gpu_ms\n\n", "line 1: no rows"),
            (
                "cpu_1_ms,gpu_1_ms,cpu_3_ms,gpu_3_ms\n1,1,1,1\n",
                "line 1: the header has no column cpu_2_ms",
            ),
            (
                "cpu_1_ms,gpu_1_ms,cpu_2_ms\n1,1,1\n",
                "line 1: the header has no column gpu_2_ms",
            ),
            (
                "cpu_1_ms,gpu_1_ms,cpu_65_ms\n1,1,1\n",
                "line 1: a frame has the parts 1 to 64",
            ),
            (
                "cpu_0_ms,gpu_0_ms,cpu_1_ms,gpu_1_ms\n1,1,1,1\n",
                "line 1: a frame has the parts 1 to 64",
            ),
            (
                "cpu_ms,gpu_ms,cpu_1_ms,gpu_1_ms\n1,1,1,1\n",
                "line 1: the header has costs both",
            ),
            (
                "cpu_1_ms,gpu_1_ms,cpu_2_ms,gpu_2_ms\n1,400,1,400\n",
                "line 2: column 4 (gpu_2_ms)",
            ),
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
