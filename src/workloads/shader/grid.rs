//! Recognises the interface of `shaders/inflight.glsl`, by reflecting on that file too.

use super::spirv::{Block, Field, Kernel, Module, Resource, ResourceKind};
use crate::engine::spirv;
use anyhow::{Context as _, Result};
use std::collections::HashMap;

/// The grid's width over its height, which is about that of the scene's place in the overlay.
pub const ASPECT: u32 = 3;
pub const UNIFORMS: (u32, u32) = (0, 0);
pub const PREVIOUS: (u32, u32) = (1, 0);
pub const NEXT: (u32, u32) = (1, 1);

pub struct Interface(Kernel);

impl Interface {
    pub fn new() -> Result<Self> {
        let module = Module::parse(spirv!("interface.comp"))?;
        Ok(Self(
            Kernel::reflect(&module, None, &HashMap::new()).context("the grid's interface")?,
        ))
    }

    /// Whether set 0 holds the engine's uniforms and nothing else.
    pub fn has_uniforms(&self, kernel: &Kernel) -> bool {
        let kinds = [kernel, &self.0].map(|kernel| at(kernel, UNIFORMS).map(|own| &own.kind));
        let is_alone = kernel
            .resources
            .iter()
            .filter(|own| own.set == UNIFORMS.0)
            .count()
            == 1;
        matches!(kinds, [Some(ResourceKind::Uniform(theirs)), Some(ResourceKind::Uniform(ours))]
            if is_alone && fits(theirs, ours, true))
    }

    /// If `kernel` steps a grid, gives its parts the interface's names and returns `true`.
    pub fn adopt(&self, kernel: &mut Kernel) -> bool {
        let has_cells = |place| match [&*kernel, &self.0].map(|kernel| at(kernel, place)) {
            [Some(theirs), Some(ours)] => {
                Some(theirs.is_written == ours.is_written && same_cells(theirs, ours))
            }
            _ => None,
        };
        let (Some(theirs), Some(ours)) = (&kernel.push, &self.0.push) else {
            return false;
        };
        if has_cells(NEXT) != Some(true)
            || has_cells(PREVIOUS) == Some(false)
            || !fits(theirs, ours, false)
        {
            return false;
        }
        kernel.push = Some(ours.clone());
        for ours in self.0.resources.iter().filter(|own| own.set == NEXT.0) {
            match (kernel.resources)
                .binary_search_by_key(&(ours.set, ours.binding), |own| (own.set, own.binding))
            {
                Ok(index) => kernel.resources[index] = ours.clone(),
                Err(index) => kernel.resources.insert(index, ours.clone()),
            }
        }
        true
    }
}

fn at(kernel: &Kernel, place: (u32, u32)) -> Option<&Resource> {
    kernel
        .resources
        .iter()
        .find(|own| (own.set, own.binding) == place)
}

/// Whether each of their fields is one of ours. With `by_name`, one that has a name must have ours.
fn fits(theirs: &Block, ours: &Block, by_name: bool) -> bool {
    let is_ours = |field: &Field| {
        let is_named =
            |own: &Field| !by_name || field.path.is_empty() || field.path.last() == own.path.last();
        ours.fields
            .iter()
            .any(|own| own.lies_as(field) && is_named(own))
    };
    theirs.fields.iter().all(is_ours)
}

fn same_cells(theirs: &Resource, ours: &Resource) -> bool {
    let cells = |resource: &Resource| match &resource.kind {
        ResourceKind::Buffer(Block {
            bytes: 0,
            array: Some(array),
            ..
        }) => Some((array.stride, array.fields.clone())),
        _ => None,
    };
    cells(theirs) == cells(ours)
}
