//! The formats of storage images.

use super::number::{Class, Number};
use super::spirv::{Block, Field, ImageType, OpenArray};
use anyhow::{Result, bail};
use ash::vk::Format;
use rspirv::spirv::ImageFormat;

/// An image's format, and its texels described as the elements of a buffer.
pub fn texels(image: &ImageType) -> Result<(Format, Block)> {
    use Class::{Float, Signed, Snorm, Unorm, Unsigned};
    use ImageFormat as Spirv;
    let (format, class, bytes, channels) = match (image.format, image.class) {
        (Spirv::Rgba32f, _) | (Spirv::Unknown, Float) => (Format::R32G32B32A32_SFLOAT, Float, 4, 4),
        (Spirv::Rgba32i, _) | (Spirv::Unknown, Signed) => (Format::R32G32B32A32_SINT, Signed, 4, 4),
        (Spirv::Rgba32ui | Spirv::Unknown, _) => (Format::R32G32B32A32_UINT, Unsigned, 4, 4),
        (Spirv::Rg32f, _) => (Format::R32G32_SFLOAT, Float, 4, 2),
        (Spirv::Rg32i, _) => (Format::R32G32_SINT, Signed, 4, 2),
        (Spirv::Rg32ui, _) => (Format::R32G32_UINT, Unsigned, 4, 2),
        (Spirv::R32f, _) => (Format::R32_SFLOAT, Float, 4, 1),
        (Spirv::R32i, _) => (Format::R32_SINT, Signed, 4, 1),
        (Spirv::R32ui, _) => (Format::R32_UINT, Unsigned, 4, 1),
        (Spirv::Rgba16f, _) => (Format::R16G16B16A16_SFLOAT, Float, 2, 4),
        (Spirv::Rgba16, _) => (Format::R16G16B16A16_UNORM, Unorm, 2, 4),
        (Spirv::Rgba16Snorm, _) => (Format::R16G16B16A16_SNORM, Snorm, 2, 4),
        (Spirv::Rgba16i, _) => (Format::R16G16B16A16_SINT, Signed, 2, 4),
        (Spirv::Rgba16ui, _) => (Format::R16G16B16A16_UINT, Unsigned, 2, 4),
        (Spirv::Rg16f, _) => (Format::R16G16_SFLOAT, Float, 2, 2),
        (Spirv::Rg16, _) => (Format::R16G16_UNORM, Unorm, 2, 2),
        (Spirv::Rg16Snorm, _) => (Format::R16G16_SNORM, Snorm, 2, 2),
        (Spirv::Rg16i, _) => (Format::R16G16_SINT, Signed, 2, 2),
        (Spirv::Rg16ui, _) => (Format::R16G16_UINT, Unsigned, 2, 2),
        (Spirv::R16f, _) => (Format::R16_SFLOAT, Float, 2, 1),
        (Spirv::R16, _) => (Format::R16_UNORM, Unorm, 2, 1),
        (Spirv::R16Snorm, _) => (Format::R16_SNORM, Snorm, 2, 1),
        (Spirv::R16i, _) => (Format::R16_SINT, Signed, 2, 1),
        (Spirv::R16ui, _) => (Format::R16_UINT, Unsigned, 2, 1),
        (Spirv::Rgba8, _) => (Format::R8G8B8A8_UNORM, Unorm, 1, 4),
        (Spirv::Rgba8Snorm, _) => (Format::R8G8B8A8_SNORM, Snorm, 1, 4),
        (Spirv::Rgba8i, _) => (Format::R8G8B8A8_SINT, Signed, 1, 4),
        (Spirv::Rgba8ui, _) => (Format::R8G8B8A8_UINT, Unsigned, 1, 4),
        (Spirv::Rg8, _) => (Format::R8G8_UNORM, Unorm, 1, 2),
        (Spirv::Rg8Snorm, _) => (Format::R8G8_SNORM, Snorm, 1, 2),
        (Spirv::Rg8i, _) => (Format::R8G8_SINT, Signed, 1, 2),
        (Spirv::Rg8ui, _) => (Format::R8G8_UINT, Unsigned, 1, 2),
        (Spirv::R8, _) => (Format::R8_UNORM, Unorm, 1, 1),
        (Spirv::R8Snorm, _) => (Format::R8_SNORM, Snorm, 1, 1),
        (Spirv::R8i, _) => (Format::R8_SINT, Signed, 1, 1),
        (Spirv::R8ui, _) => (Format::R8_UINT, Unsigned, 1, 1),
        // A packed texel is seeded and shown as one number.
        (Spirv::Rgb10A2, _) => (Format::A2B10G10R10_UNORM_PACK32, Unorm, 4, 1),
        (Spirv::Rgb10a2ui, _) => (Format::A2B10G10R10_UINT_PACK32, Unsigned, 4, 1),
        (Spirv::R11fG11fB10f, _) => (Format::B10G11R11_UFLOAT_PACK32, Unsigned, 4, 1),
        (other, _) => bail!("the image format {other:?} cannot be supplied"),
    };
    let texel = Field {
        path: Vec::new(),
        offset: 0,
        number: Number::new(class, bytes as usize),
        dimensions: vec![(channels, bytes)],
        matrix: None,
    };
    let array = Some(OpenArray {
        name: None,
        stride: channels * bytes,
        fields: vec![texel],
    });
    Ok((
        format,
        Block {
            array,
            ..Block::default()
        },
    ))
}
