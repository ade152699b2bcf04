//! The overlay's painter, on the engine's passes and commands.

use super::{Commands, Gpu, RenderPass};
use crate::engine::Slot;
use crate::engine::ports::OverlayPass;
use crate::frames::{Frame, Owned};
use anyhow::Result;
use ash::vk;
use inflight_hud::painter::{self, Encoding, Mailbox, MeshBuffer};

pub struct Painter {
    pipeline: Owned<vk::Pipeline>,
    painter: painter::Painter,
}

impl Painter {
    pub fn new(gpu: &Gpu, compose: &RenderPass, mailbox: Mailbox) -> Result<Self> {
        // SAFETY: the engine drains its ring before it drops its renderer, and the pass has one attachment.
        unsafe {
            let painter = painter::Painter::new(&gpu.context, mailbox)?;
            let pipeline = painter.pipeline(*compose.raw, Encoding::Gamma)?;
            Ok(Self { pipeline, painter })
        }
    }

    /// A buffer for a new slot, with room for `bytes`.
    pub fn mesh_buffer(gpu: &Gpu, bytes: usize) -> Result<MeshBuffer> {
        let mut meshes = MeshBuffer::default();
        // SAFETY: it is new, and the ring drops a slot only once its frame has finished.
        unsafe { meshes.reserve(&gpu.context, bytes) }?;
        Ok(meshes)
    }
}

impl OverlayPass for Painter {
    fn prepare(&mut self, frame: &mut Frame<Slot>) -> Result<()> {
        self.painter.refresh();
        // SAFETY: a frame that can be written has waited for its slot, and is in no pass here.
        unsafe { (self.painter).prepare(frame.commands()?, &mut frame.data_mut().overlay) }?;
        Ok(())
    }

    fn draw(&self, commands: &Commands, slot: &Slot, target: vk::Extent2D) {
        // SAFETY: the renderer calls this inside the compose pass, after `prepare`.
        unsafe { (self.painter).draw(commands.raw(), *self.pipeline, &slot.overlay, target) }
    }
}
