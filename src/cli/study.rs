//! `inflight study`.

#[derive(clap::Args)]
pub struct Arguments {}

pub fn execute(_: Arguments) -> anyhow::Result<()> {
    anyhow::bail!("there are no studies yet")
}
