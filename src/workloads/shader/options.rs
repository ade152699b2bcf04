//! The options that say what a user's shader is run with.

use std::path::PathBuf;

const HEADING: &str = "Your own shader";

/// A NAME is the shader's own name for a binding, or SET.BINDING.
#[derive(clap::Args, Clone, Default)]
#[group(id = "for_shader", requires = "shader")]
pub struct ShaderOptions {
    /// The entry point [default: the only one, or main]
    #[arg(long, help_heading = HEADING, value_name = "NAME")]
    pub entry: Option<String>,
    /// The invocations in each dimension, in place of --size
    #[arg(long, help_heading = HEADING, value_name = "WxH[xD]", conflicts_with = "size", value_parser = sides)]
    pub extent: Option<[u32; 3]>,
    /// The workgroups of a step [default: enough for one invocation an element]
    #[arg(long, help_heading = HEADING, value_name = "X[xY[xZ]]", value_parser = sides)]
    pub groups: Option<[u32; 3]>,
    /// A buffer's number of elements [default: the size]. NAME is its name in the shader, or SET.BINDING
    #[arg(long, help_heading = HEADING, value_name = "NAME=N", value_parser = length)]
    pub length: Vec<(String, u32)>,
    /// A binding's first contents, as raw bytes [default: numbers from a fixed seed]
    #[arg(long, help_heading = HEADING, value_name = "NAME=FILE", value_parser = named::<PathBuf>)]
    pub data: Vec<(String, PathBuf)>,
    /// A uniform, a push constant, a specialization constant, or every number of a buffer
    #[arg(long, help_heading = HEADING, value_name = "NAME=A[,B...]", value_parser = named::<String>)]
    pub set: Vec<(String, String)>,
    /// Two bindings that change places after each step, so that a step reads what the last one wrote
    #[arg(long, help_heading = HEADING, value_name = "NAME,NAME", value_parser = pair)]
    pub swap: Vec<[String; 2]>,
    /// Bindings to copy from the CPU's memory before each frame's steps
    #[arg(long, help_heading = HEADING, value_name = "NAME", value_delimiter = ',')]
    pub upload: Vec<String>,
    /// Bindings to copy to the CPU's memory after each frame's steps
    #[arg(long, help_heading = HEADING, value_name = "NAME", value_delimiter = ',')]
    pub readback: Vec<String>,
    /// The binding that the picture shows, or none for no picture [default: the last that is written]
    #[arg(long, help_heading = HEADING, value_name = "NAME|none")]
    pub show: Option<String>,
}

impl ShaderOptions {
    pub fn data_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().map(|(_, path)| path)
    }
}

fn sides(text: &str) -> Result<[u32; 3], String> {
    let parsed: Option<Vec<u32>> = text
        .split(['x', 'X'])
        .map(|side| side.parse().ok())
        .collect();
    let sides = match parsed.as_deref() {
        Some(&[x]) => [x, 1, 1],
        Some(&[x, y]) => [x, y, 1],
        Some(&[x, y, z]) => [x, y, z],
        _ => [0; 3],
    };
    match sides.into_iter().try_fold(1, u32::checked_mul) {
        Some(1..) => Ok(sides),
        _ => Err(format!(
            "expected one to three whole numbers such as 640x480, whose product is from 1 to {}",
            u32::MAX
        )),
    }
}

fn named<T: for<'a> From<&'a str>>(text: &str) -> Result<(String, T), String> {
    let parts = text
        .split_once('=')
        .filter(|(name, value)| !name.is_empty() && !value.is_empty());
    let (name, value) = parts.ok_or("expected a name, then =, then a value")?;
    Ok((name.into(), value.into()))
}

fn length(text: &str) -> Result<(String, u32), String> {
    let (name, value) = named::<String>(text)?;
    match value.parse() {
        Ok(length @ 1..) => Ok((name, length)),
        _ => Err(format!("expected a length in the range 1 to {}", u32::MAX)),
    }
}

fn pair(text: &str) -> Result<[String; 2], String> {
    let (first, second) = text
        .split_once(',')
        .ok_or("expected two names with a comma between them")?;
    Ok([first.into(), second.into()])
}
