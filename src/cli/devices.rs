//! `inflight devices`.

use super::{parse, print};
use crate::engine::vulkan::{Adapter, Extension, Instance};
use crate::report::devices;
use crate::window::Display;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    /// Show the devices as they would be without these extensions
    #[arg(long, value_name = "EXT", value_delimiter = ',', value_parser = parse::extension)]
    disable: Vec<Extension>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let disabled = &arguments.disable;
    // Without a usable display, everything but presenting can still be asked about.
    let adapters = match Display::open().and_then(|display| display.adapters(disabled)) {
        Ok(adapters) => adapters,
        Err(_) => Adapter::all(&*Instance::new(None, false, disabled)?, None)?,
    };
    let default = Adapter::choose(&adapters, None)
        .ok()
        .map(|adapter| adapter.index);
    if arguments.json {
        print(devices::json(&adapters, default))
    } else {
        print(devices::text(&adapters, default))
    }
}
