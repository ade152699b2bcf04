//! `inflight devices`.

use super::options::Disabled;
use super::print;
use crate::engine::vulkan::{Adapter, Instance};
use crate::report::devices;
use crate::window::Display;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    disabled: Disabled,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let disabled = &arguments.disabled.extensions;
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
