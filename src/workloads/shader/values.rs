//! The values of uniforms and push constants: those that were given, or else what a name suggests.

use super::spirv::{Block, Field};
use anyhow::{Result, ensure};

/// The time that one step stands for. It is fixed, so that every run computes the same.
const STEP_SECONDS: f64 = 1.0 / 60.0;

/// Where a run has got to.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub frame: u64,
    pub step: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The bits of each number, or of all of them if there is one.
    Given(Vec<u64>),
    Zero,
    /// For a matrix, the identity.
    One,
    /// The invocations along an axis. A vector's further components take the further axes.
    Side(usize),
    /// All invocations.
    Size,
    StepSeconds,
    Seconds,
    Frame,
    Step,
}

impl Value {
    pub fn parse(text: &str, field: &Field) -> Result<Self> {
        let bits: Vec<_> = text
            .split(',')
            .map(|one| field.number.parse(one))
            .collect::<Result<_>>()?;
        ensure!(
            bits.len() == 1 || bits.len() as u64 == field.count(),
            "it holds {} numbers, not {}",
            field.count(),
            bits.len()
        );
        Ok(Self::Given(bits))
    }

    /// An integer of unknown meaning is most often a bound. Any smaller value would skip work and
    /// make the shader look faster than it is.
    fn suggested(field: &Field) -> Self {
        let name = field.path.last().map_or("", String::as_str);
        let name = name
            .trim_start_matches("u_")
            .to_lowercase()
            .replace('_', "");
        let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        let is_scalar = field.count() == 1;
        match (field.number.is_integer(), name.as_str()) {
            (_, "width") => Self::Side(0),
            (_, "height" | "rows") => Self::Side(1),
            (false, "size" | "resolution") if !is_scalar => Self::Side(0),
            (false, "time") => Self::Seconds,
            (false, "dt" | "deltat" | "deltatime" | "timestep") => Self::StepSeconds,
            (false, _) => Self::One,
            (true, "frame") => Self::Frame,
            (true, "step") => Self::Step,
            (true, "depth") => Self::Side(2),
            _ if ends(&["offset", "seed", "first", "start", "base"]) || name.starts_with("pad") => {
                Self::Zero
            }
            _ if ends(&["iterations", "steps", "radius"]) => Self::One,
            _ if is_scalar && ends(&["count", "length", "elements", "total"]) => Self::Size,
            _ => Self::Side(0),
        }
    }

    fn changes(&self) -> bool {
        matches!(self, Self::Seconds | Self::Frame | Self::Step)
    }

    /// The `index`th number of `field`. `None` for a value that was given, which is known only as bits.
    fn number(&self, field: &Field, index: u64, extent: [u32; 3], moment: Moment) -> Option<f64> {
        let is_off_diagonal = |(columns, rows)| index / rows % columns != index % rows;
        Some(match *self {
            Self::Given(_) => return None,
            Self::Zero => 0.0,
            Self::One if field.matrix.is_some_and(is_off_diagonal) => 0.0,
            Self::One => 1.0,
            Self::Side(axis) => extent
                .get(axis + index as usize)
                .map_or(1.0, |&side| side.into()),
            Self::Size => extent.map(f64::from).iter().product(),
            Self::StepSeconds => STEP_SECONDS,
            Self::Seconds => moment.step as f64 * STEP_SECONDS,
            Self::Frame => (moment.frame as u32).into(),
            Self::Step => (moment.step as u32).into(),
        })
    }

    pub fn write(&self, field: &Field, extent: [u32; 3], moment: Moment, block: &mut [u8]) {
        for index in 0..field.count() {
            let bits = match self {
                Self::Given(bits) => bits[index as usize % bits.len()],
                _ => self
                    .number(field, index, extent, moment)
                    .map_or(0, |value| field.number.bits(value)),
            };
            field
                .number
                .write(bits, &mut block[field.offset_of(index)..]);
        }
    }
}

/// The fields of a block, each with its value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// All that the block may be called, the best first.
    names: Vec<String>,
    /// `None` for a field that keeps the contents of its buffer.
    pub fields: Vec<(Field, Option<Value>)>,
}

impl Values {
    /// With `suggest`, each field starts with the value that its name suggests.
    pub fn new(names: &[String], block: &Block, suggest: bool) -> Self {
        let with_value = |field: &Field| (field.clone(), suggest.then(|| Value::suggested(field)));
        Self {
            names: names.to_vec(),
            fields: block.fields.iter().map(with_value).collect(),
        }
    }

    /// Sets every field that `name` stands for, and returns whether there is one.
    pub fn set(&mut self, name: &str, text: &str) -> Result<bool> {
        let parts: Vec<_> = name.split('.').map(String::from).collect();
        let mut found = false;
        for (field, value) in &mut self.fields {
            let in_block = |block: &String| {
                let rest = name.strip_prefix(block.as_str());
                rest == Some(&format!("@{}", field.offset))
                    || rest == Some(&format!(".{}", field.path.join(".")))
            };
            if field.path.ends_with(&parts) || self.names.iter().any(in_block) {
                *value = Some(Value::parse(text, field)?);
                found = true;
            }
        }
        Ok(found)
    }

    /// What `--set` calls each field.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        self.fields
            .iter()
            .map(|(field, _)| match field.path.is_empty() {
                true => format!("{}@{}", self.names[0], field.offset),
                false => field.path.join("."),
            })
    }

    /// Each value that was not given and does not change, as `--set` would take it.
    pub fn assumed(&self, extent: [u32; 3]) -> impl Iterator<Item = String> {
        self.labels()
            .zip(&self.fields)
            .filter_map(move |(label, (field, value))| {
                let value = value.as_ref().filter(|value| !value.changes())?;
                let shown = if matches!(value, Value::Side(_)) {
                    field.count().min(4)
                } else {
                    1
                };
                let numbers = (0..shown).map(|index| {
                    let number = value.number(field, index, extent, Moment::default())?;
                    Some(((number * 1e4).round() / 1e4).to_string())
                });
                Some(match (numbers.collect::<Option<Vec<_>>>()?, field.matrix) {
                    (_, Some(_)) => format!("{label} as the identity"),
                    (numbers, None) => format!("{label}={}", numbers.join(",")),
                })
            })
    }

    /// Writes every value, as it is at the start of a run.
    pub fn write(&self, extent: [u32; 3], block: &mut [u8]) {
        for (field, value) in &self.fields {
            value
                .iter()
                .for_each(|value| value.write(field, extent, Moment::default(), block));
        }
    }

    /// Rewrites the values that change as the run goes.
    pub fn update(&self, moment: Moment, block: &mut [u8]) {
        for (field, value) in &self.fields {
            if let Some(value) = value.as_ref().filter(|value| value.changes()) {
                value.write(field, [0; 3], moment, block);
            }
        }
    }
}
