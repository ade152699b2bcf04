//! Other tools' logs: a row for each present, of which only the interval has to be known.

pub mod capframex;
mod frame;
mod instants;
mod mangohud;
mod presentmon;
mod sampling;
mod tally;
mod unreal;
pub mod unsupported;
mod verdict;

pub use frame::Logged;
pub use tally::Log;

use super::columns::series_columns;
use super::reader::{Facts, MAX_SERIES};
use super::table::{self, Column, Head, Row, Table, Watch};
use super::{Format, LoadError, Series, own};
use frame::Chain;
use std::collections::HashMap;
use std::fmt;
use tally::Tally;

/// The tools whose logs are read.
pub const TOOLS: &str = "PresentMon, CapFrameX, OCAT, FrameView, MangoHud, FRAPS or Unreal Engine";
/// Names that mark a line as the header. Which tool wrote it is decided later.
pub const NAMES: [&[&str]; 4] = [
    presentmon::NAMES,
    mangohud::NAMES,
    unreal::NAMES,
    &[instants::FRAPS_CLOCK],
];

/// Lets rows have fewer or more cells than the header, in the formats that write them so.
pub fn allow_uneven_rows(head: &mut Head) {
    if unreal::wrote(head) {
        // A statistic that first appears during the capture adds a column to the rows after it.
        head.row_cells = head.width()..=usize::MAX;
    } else if let Some(fewest) = presentmon::cells_before_extras(head) {
        head.row_cells = fewest..=usize::MAX;
    } else if let Some(fewest) = presentmon::cells_before_sensors(head) {
        head.row_cells = fewest..=head.width();
    }
}

/// Whose presents a row belongs to. What a log does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    /// The program's name.
    pub application: Option<String>,
    /// Its process.
    pub process_id: Option<u32>,
    /// The swapchain's address, without padding.
    pub swapchain: Option<String>,
    /// Its number from 1, in a file of CapFrameX that has several runs.
    pub run: Option<u32>,
    /// In a capture of ours that has lost columns, the names and values that tell it from the others.
    pub settings: Vec<(&'static str, String)>,
}

impl Owner {
    /// Whether it is Windows's compositor, which is in most captures and never what they are about.
    pub fn is_compositor(&self) -> bool {
        self.is("dwm.exe")
    }

    /// Whether `name` is its program, with or without `.exe`, its process or its swapchain.
    pub fn is(&self, name: &str) -> bool {
        let same = |own: &String, name: &str| own.eq_ignore_ascii_case(name);
        let is_program = |own| same(own, name) || same(own, &format!("{name}.exe"));
        self.application.iter().any(is_program)
            || self.process_id.is_some_and(|id| name.parse() == Ok(id))
            || self.swapchain.iter().any(|own| same(own, &unpadded(name)))
    }

    /// Whether its row is one that a spreadsheet's user added, under a table that began with `first`.
    fn sums_up(&self, first: &Self) -> bool {
        let has_ids = |owner: &Self| owner.process_id.is_some() || owner.swapchain.is_some();
        self.application.as_deref().is_some_and(labels_a_total)
            || (has_ids(first) && !has_ids(self))
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.application.clone(),
            self.process_id.map(|id| format!("process {id}")),
            self.swapchain
                .as_ref()
                .map(|address| format!("swapchain {address}")),
            self.run.map(|run| format!("run {run}")),
        ];
        let set = self.settings.iter().filter(|(_, value)| !value.is_empty());
        let settings = set.map(|(name, value)| format!("{name} {value}"));
        let parts: Vec<_> = parts.into_iter().flatten().chain(settings).collect();
        f.write_str(&parts.join(", "))
    }
}

/// Whether a cell is what a spreadsheet's user writes before a row that sums the others up.
fn labels_a_total(cell: &str) -> bool {
    let labels = ["total", "sum", "average", "mean"];
    labels.iter().any(|label| cell.eq_ignore_ascii_case(label))
}

fn unpadded(address: &str) -> String {
    match address.to_uppercase().strip_prefix("0X") {
        Some(digits) => format!("0x{:0>1}", digits.trim_start_matches('0')),
        None => address.into(),
    }
}

#[derive(Clone)]
pub enum Columns {
    PresentMon(Box<presentmon::Columns>),
    MangoHud(mangohud::Columns),
    Unreal(unreal::Columns),
    Instants(instants::Columns),
}

#[derive(Clone)]
pub struct Parser {
    pub columns: Columns,
    /// The application, the process, the swapchain and the run.
    owner: [Column; 4],
    /// Our own settings but the mode, which stands for the application.
    settings: Vec<(&'static str, Column)>,
    owner_watch: Watch,
}

impl Parser {
    /// Also returns the table's format and facts.
    pub fn new(table: &Table) -> Result<(Self, Format, Facts), LoadError> {
        let head = &table.head;
        let (columns, (format, facts)) = if let Some(columns) = presentmon::Columns::find(head)? {
            (
                Columns::PresentMon(columns.into()),
                presentmon::preamble(table)?,
            )
        } else if unreal::wrote(head) {
            let columns = unreal::Columns::new(head)?;
            (Columns::Unreal(columns), (Format::Unreal, Facts::new()))
        } else if let Some(columns) = mangohud::Columns::find(table)? {
            (
                Columns::MangoHud(columns),
                (Format::MangoHud, mangohud::facts(head)),
            )
        } else if let Some(columns) = instants::Columns::find(table)? {
            let preamble = match instants::fraps_wrote(head) {
                true => (Format::Fraps, Facts::new()),
                false => own::preamble(head)?,
            };
            (Columns::Instants(columns), preamble)
        } else if head.has_any(&["fps", "FrameTime"]) {
            return Err(head.fault(format!(
                "many tools write a column FPS or FrameTime, as frames or as samples, and nothing here shows that \
                 this is a frame log of {TOOLS}; if each row is one frame, name the column of its milliseconds MsBetweenPresents"
            )));
        } else {
            return Err(head.fault(
                "no column gives frame times; they are in MsBetweenPresents or FrameTime (PresentMon, CapFrameX), \
                 frametime or fps (MangoHud), or presented_ms, gpu_end_ms or done_ms (inflight)",
            ));
        };
        let owner = [
            head.any_of(&["Application", "mode"])?,
            head.column("ProcessID")?,
            head.column("SwapChainAddress")?,
            head.column(capframex::RUN)?,
        ];
        let is_ours = matches!(format, Format::Inflight(_));
        let settings = series_columns().filter(|&name| is_ours && name != "mode" && head.has(name));
        let settings = settings.map(|name| Ok((name, head.column(name)?)));
        let settings = settings.collect::<Result<Vec<_>, LoadError>>()?;
        let watched = owner
            .into_iter()
            .chain(settings.iter().map(|&(_, column)| column));
        let parser = Self {
            columns,
            owner,
            owner_watch: Watch::new(watched),
            settings,
        };
        Ok((parser, format, facts))
    }
}

impl table::Parser for Parser {
    /// The owner is there if it may differ from the last row's.
    type Item = (Option<Box<Owner>>, Logged);

    fn skips(&self, row: &Row) -> bool {
        matches!(&self.columns, Columns::Unreal(columns) if columns.is_footer(row))
    }

    fn parse(&mut self, row: &Row) -> Self::Item {
        let owner = self.owner_watch.sees_change(row).then(|| {
            let [application, process, swapchain, run] = self.owner;
            let text =
                |column| Some(row.text(column)).filter(|text| !text.is_empty() && text != "NA");
            Box::new(Owner {
                application: text(application).map(Into::into),
                process_id: row.count(process),
                swapchain: text(swapchain).map(|address| unpadded(&address)),
                run: row.count(run),
                settings: (self.settings.iter())
                    .map(|&(name, column)| (name, row.text(column).into()))
                    .collect(),
            })
        });
        let frame = match &self.columns {
            Columns::PresentMon(columns) => columns.parse(row),
            Columns::MangoHud(columns) => columns.parse(row),
            Columns::Unreal(columns) => columns.parse(row),
            Columns::Instants(columns) => columns.parse(row),
        };
        (owner, frame)
    }
}

/// Each owner with what its frames were folded into, and a note on a last row that was cut short.
type Folded<T> = (Vec<(Owner, T)>, Option<String>);

/// Folds each swapchain's frames into a `T` of its own.
pub fn fold<T: Default>(
    table: Table,
    parser: &Parser,
    mut take: impl FnMut(&mut T, &Logged) -> Result<(), String>,
) -> Result<Folded<T>, LoadError> {
    let (mut places, mut current) = (HashMap::new(), 0);
    let mut chains = Vec::<(Chain, (Owner, T))>::new();
    let cut = table.read(parser, |(owner, row)| {
        if let Some(owner) = owner.as_deref() {
            let place = places.get(owner).copied().unwrap_or(chains.len());
            let last = std::mem::replace(&mut current, place);
            if let Some((chain, _)) = chains.get_mut(current) {
                if current != last {
                    chain.resume();
                }
            } else if current == MAX_SERIES {
                return Err(format!("the file has more than {MAX_SERIES} swapchains"));
            } else if chains
                .first()
                .is_some_and(|(_, (first, _))| owner.sums_up(first))
            {
                return Err(
                    "this row is no process's frame; if it is a total or an average, remove it"
                        .into(),
                );
            } else {
                places.insert(owner.clone(), current);
                chains.push((Chain::default(), (owner.clone(), T::default())));
            }
        }
        let (chain, (_, folded)) = &mut chains[current];
        take(folded, &chain.follow(row)?)
    })?;
    Ok((chains.into_iter().map(|(_, owned)| owned).collect(), cut))
}

/// The series, and notes on them.
pub fn analyze(table: Table, parser: &Parser) -> Result<(Vec<Series>, Vec<String>), LoadError> {
    let (missing, line) = (own::missing(&table.head), table.head.line);
    let is_fraps = instants::fraps_wrote(&table.head);
    let (mut tallies, cut) = fold(table, parser, |tally: &mut Tally, frame| {
        tally.push(frame);
        Ok(())
    })?;
    let mut notes = Vec::from_iter(cut);
    if let Columns::MangoHud(columns) = &parser.columns {
        notes.extend(columns.note().map(Into::into));
    } else if matches!(parser.columns, Columns::Instants(_)) && !is_fraps {
        let names = missing.join(", ");
        notes.push(format!(
            "Only frame times are known, since these columns are missing: {names}."
        ));
    }
    if let Some((first, _)) = tallies.first() {
        let mut shared = first.settings.clone();
        shared.retain(|setting| {
            tallies
                .iter()
                .all(|(owner, _)| owner.settings.contains(setting))
        });
        for (owner, _) in &mut tallies {
            owner.settings.retain(|setting| !shared.contains(setting));
        }
    }
    let finish = |(owner, tally): (Owner, Tally)| tally.finish(owner);
    let series: Vec<_> = tallies.into_iter().map(finish).collect();
    if series
        .iter()
        .all(|series| series.summary.fps.is_none() && !series.profile.sampled)
    {
        return Err(LoadError::at(
            line,
            "no row below the header has a frame time",
        ));
    }
    Ok((series, notes))
}
