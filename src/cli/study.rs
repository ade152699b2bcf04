//! `inflight study`.

use super::{parse, print};
use crate::engine::vulkan::{Extension, Gpu, Instance};
use crate::report::{self, Origin};
use crate::session;
use crate::studies::output::{self, Conditions};
use crate::studies::{self, Interrupted, Lab};
use anyhow::{Result, bail};
use clap::builder::PossibleValuesParser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::path::PathBuf;

const ALL: &str = "all";

#[derive(clap::Args)]
pub struct Arguments {
    /// The study to run. Without one, they are listed
    #[arg(value_parser = PossibleValuesParser::new(studies::ALL.iter().map(|study| study.name).chain([ALL])))]
    name: Option<String>,
    /// Use smaller sizes and fewer repeats
    #[arg(long, requires = "name")]
    quick: bool,

    /// The device, by index or part of its name [default: the best GPU]
    #[arg(
        long,
        help_heading = "Device",
        value_name = "NAME|INDEX",
        requires = "name"
    )]
    device: Option<String>,
    /// Run under core and synchronization validation, and fail on any error
    #[arg(long, help_heading = "Device", requires = "name")]
    validate: bool,
    /// Leave optional extensions off; `inflight devices` lists them
    #[arg(long, help_heading = "Device", value_name = "EXT", value_delimiter = ',', value_parser = parse::extension, requires = "name")]
    disable: Vec<Extension>,

    /// Print JSON, with every repeat: an object for one study, an array for all
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write an HTML page with the charts and tables
    #[arg(long, help_heading = "Output", value_name = "FILE", requires = "name")]
    report: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<()> {
    let Some(name) = arguments.name else {
        return if arguments.json {
            print(output::list_json(studies::ALL))
        } else {
            print(output::list(studies::ALL))
        };
    };
    report::output::check([], &arguments.report)?;
    let instance = Instance::new(None, arguments.validate, &arguments.disable)?;
    let (gpu, _) = Gpu::new(&instance, None, arguments.device.as_deref())?;
    gpu.context.hurry_when(session::quitting);
    let conditions = Conditions {
        origin: Origin::of(&gpu.adapter),
        quick: arguments.quick,
        validating: arguments.validate,
    };
    if !arguments.json {
        print(&conditions)?;
    }

    let chosen: Vec<_> = studies::ALL
        .iter()
        .filter(|study| [ALL, study.name].contains(&name.as_str()))
        .collect();
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len} runs of {prefix}")?;
    let (mut answers, mut failure) = (Vec::new(), None);
    for (index, study) in chosen.iter().enumerate() {
        let progress = ProgressBar::new(1)
            .with_style(style.clone())
            .with_prefix(format!(
                "{} (study {} of {})",
                study.name,
                index + 1,
                chosen.len()
            ))
            .with_finish(ProgressFinish::AndClear);
        let answer = study.answer(&Lab {
            gpu: gpu.clone(),
            quick: arguments.quick,
            progress,
        });
        match answer {
            Ok(answer) if arguments.json => answers.push(answer),
            Ok(answer) => print(answers.push_mut(answer))?,
            Err(error) => {
                failure = Some(error);
                break;
            }
        }
    }
    // Closing the device is what shows an object that was never destroyed.
    drop(gpu);
    let validation_errors = instance.validation_errors().map(|errors| errors.count());

    // What has finished is kept, whatever stopped the rest.
    if arguments.json {
        let mut objects = answers
            .iter()
            .map(|answer| answer.json(&conditions, validation_errors));
        if name == ALL {
            Some(objects.collect())
        } else {
            objects.next()
        }
        .map_or(Ok(()), print)?;
    }
    if let Some(path) = arguments.report.filter(|_| !answers.is_empty()) {
        output::page(&answers, &conditions)?.save_if(failure.is_none(), &path)?;
    }
    match failure {
        Some(error) if error.is::<Interrupted>() => {
            bail!(
                "interrupted; {} of {} studies finished",
                answers.len(),
                chosen.len()
            )
        }
        Some(error) => Err(error),
        None => super::check([], validation_errors),
    }
}
