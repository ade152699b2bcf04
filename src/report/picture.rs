//! Screenshots as PNG.

use crate::engine::Picture;
use anyhow::Result;
use std::io::Write;

pub fn write_png(picture: &Picture, out: impl Write) -> Result<()> {
    let mut encoder = png::Encoder::new(out, picture.extent.width, picture.extent.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&picture.rgb)?;
    Ok(writer.finish()?)
}
