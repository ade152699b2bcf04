//! Takes the arrays that matter out of CapFrameX's JSON, and passes over the rest without keeping it.

use super::{COLUMNS, INFO};
use crate::LoadError;
use crate::reader::MAX_SERIES;
use crate::table::Row;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::fmt;
use std::io::{BufReader, Read};

/// The most values that are kept, at 8 bytes each: 128 MiB.
const MAX_VALUES: usize = 16 << 20;

/// One array. Its leading zeros are only counted, since many arrays hold nothing else.
#[derive(Default)]
pub struct Values {
    zeros: usize,
    /// NaN where a value is unknown.
    rest: Vec<f64>,
}

impl Values {
    pub fn len(&self) -> usize {
        self.zeros + self.rest.len()
    }

    pub fn is_measured(&self) -> bool {
        !self.rest.is_empty()
    }

    pub fn get(&self, frame: usize) -> Option<f64> {
        match frame.checked_sub(self.zeros) {
            None => Some(0.0),
            Some(place) => self.rest.get(place).copied().filter(|own| !own.is_nan()),
        }
    }
}

/// A run's arrays, in the order of [`COLUMNS`]. Each is empty or as long as the first.
type Run = [Values; COLUMNS.len()];

#[derive(Default)]
pub struct Session {
    /// The values of [`INFO`].
    pub info: [String; INFO.len()],
    /// Those that have frame times.
    pub runs: Vec<Run>,
    open_run: Run,
    values_kept: usize,
}

pub fn read(json: impl Read) -> Result<Session, LoadError> {
    let mut session = Session::default();
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(json));
    let parsed = At(Place::Top, &mut session).deserialize(&mut parser);
    match parsed.and_then(|()| parser.end()) {
        Ok(()) => Ok(session),
        Err(error) if error.is_io() => Err(LoadError::Io(error.into())),
        Err(error) if error.is_eof() => Err(LoadError::at(
            error.line() as u64,
            "the JSON is cut short; save the capture again",
        )),
        Err(error) => Err(LoadError::at(
            error.line() as u64,
            format!("in the JSON, {error}"),
        )),
    }
}

/// Where in the file a value stands. The numbers are places in [`INFO`] and in [`COLUMNS`].
#[derive(Clone, Copy)]
enum Place {
    Top,
    Info,
    Fact(usize),
    Runs,
    Run,
    CaptureData,
    Array(usize),
    Value(usize),
}

impl Place {
    /// The place of what an object here has under `key`, unless it is of no use.
    fn under(self, key: &str) -> Option<Self> {
        let is = |name: &str| key.eq_ignore_ascii_case(name);
        match self {
            Self::Top if is("Info") => Some(Self::Info),
            Self::Top if is("Runs") => Some(Self::Runs),
            Self::Info => INFO.into_iter().position(is).map(Self::Fact),
            Self::Run if is("CaptureData") => Some(Self::CaptureData),
            Self::CaptureData => (COLUMNS.iter().position(|(name, _)| is(name))).map(Self::Array),
            _ => None,
        }
    }
}

impl Session {
    fn push(&mut self, column: usize, value: f64) -> Result<(), String> {
        let name = COLUMNS[column].0;
        let values = &mut self.open_run[column];
        if value == 0.0 && !values.is_measured() {
            values.zeros += 1;
            return Ok(());
        } else if column == 0 && value < 0.0 {
            return Err(format!("{name} has the negative time {value}"));
        } else if self.values_kept == MAX_VALUES {
            return Err(format!(
                "the frames take more than {} MiB; record a session this long with PresentMon, whose CSV has no such limit",
                (MAX_VALUES * size_of::<f64>()) >> 20
            ));
        }
        self.values_kept += 1;
        // Only these three may be negative. Elsewhere that, or a time of many years, means unknown.
        let possible = match name {
            "SyncInterval" | "MsUntilRenderComplete" | "GPULatency" => Row::INSTANT,
            _ => Row::DURATION,
        };
        values.rest.push(if possible.contains(&value) {
            value
        } else {
            f64::NAN
        });
        Ok(())
    }

    fn end_run(&mut self) -> Result<(), String> {
        let run = std::mem::take(&mut self.open_run);
        let frames = run[0].len();
        if !run[0].rest.iter().any(|&ms| ms > 0.0) {
            return Ok(());
        }
        for (values, (name, _)) in run.iter().zip(COLUMNS) {
            if values.is_measured() && values.len() != frames {
                let count = values.len();
                return Err(format!(
                    "a run has {frames} frames but {count} values of {name}"
                ));
            }
        }
        self.runs.push(run);
        match self.runs.len() {
            ..=MAX_SERIES => Ok(()),
            _ => Err(format!("there are more than {MAX_SERIES} runs")),
        }
    }
}

/// Reads the value at a place into the session.
struct At<'a>(Place, &'a mut Session);

impl<'de> DeserializeSeed<'de> for At<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for At<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Place::Value(column) => write!(f, "a number in {}", COLUMNS[column].0),
            Place::Array(column) => write!(f, "{} to be an array", COLUMNS[column].0),
            Place::Fact(fact) => write!(f, "{} to be text", INFO[fact]),
            Place::Runs => f.write_str("Runs to be an array"),
            _ => f.write_str("an object"),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(place, session) = self;
        if !matches!(
            place,
            Place::Top | Place::Info | Place::Run | Place::CaptureData
        ) {
            return Err(de::Error::invalid_type(
                de::Unexpected::Map,
                &At(place, session),
            ));
        }
        while let Some(key) = map.next_key::<String>()? {
            match place.under(&key) {
                Some(inner) => map.next_value_seed(At(inner, session))?,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        match place {
            Place::Run => session.end_run().map_err(de::Error::custom),
            _ => Ok(()),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = match self.0 {
            Place::Runs => Place::Run,
            Place::Array(column) => Place::Value(column),
            _ => return Err(de::Error::invalid_type(de::Unexpected::Seq, &self)),
        };
        while items.next_element_seed(At(inner, self.1))?.is_some() {}
        Ok(())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        match self.0 {
            Place::Value(column) => self.1.push(column, value).map_err(E::custom),
            _ => Err(E::invalid_type(de::Unexpected::Float(value), &self)),
        }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.visit_u64(value.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match (self.0, text) {
            (Place::Fact(fact), _) => {
                self.1.info[fact] = text.into();
                Ok(())
            }
            // JSON has no such numbers, so CapFrameX writes them as text.
            (_, "NaN" | "Infinity" | "-Infinity") => self.visit_unit(),
            _ => Err(E::invalid_type(de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        match self.0 {
            Place::Value(_) => self.visit_f64(f64::NAN),
            _ => Ok(()),
        }
    }
}
