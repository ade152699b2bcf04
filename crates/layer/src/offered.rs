//! The device extensions that the layer implements itself. What lies below it never hears of them.

use crate::guard;
use crate::protocol::{Options, Pace};
use ash::vk::{self, StructureType};
use serde_json::{Value, json};
use std::ffi::{CStr, c_void};

pub const ANTI_LAG_UPDATE: &CStr = c"vkAntiLagUpdateAMD";
/// `VK_ANTI_LAG_STAGE_INPUT_AMD`.
pub const STAGE_INPUT: u32 = 0;
/// `VK_ANTI_LAG_MODE_OFF_AMD`.
pub const MODE_OFF: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offered {
    FrameBoundary,
    AntiLag,
}

impl Offered {
    /// The marker is offered only where it would be put to use.
    pub fn under(options: &Options) -> impl Iterator<Item = Self> {
        let marker = (options.pace != Pace::Never).then_some(Self::AntiLag);
        [Self::FrameBoundary].into_iter().chain(marker)
    }

    /// Those of this process.
    pub fn all() -> impl Iterator<Item = Self> {
        guard::options().into_iter().flat_map(Self::under)
    }

    pub fn name(self) -> &'static CStr {
        match self {
            Self::FrameBoundary => ash::ext::frame_boundary::NAME,
            Self::AntiLag => c"VK_AMD_anti_lag",
        }
    }

    /// The type of its [`OneFeature`].
    pub fn feature(self) -> StructureType {
        match self {
            Self::FrameBoundary => StructureType::PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT,
            Self::AntiLag => StructureType::from_raw(1_000_476_000),
        }
    }

    pub fn manifest_entry(self) -> Value {
        let functions = (self == Self::AntiLag).then(|| ANTI_LAG_UPDATE.to_string_lossy());
        json!({"name": self.name().to_string_lossy(), "spec_version": "1", "entrypoints": functions.as_slice()})
    }
}

/// The feature structure of either extension.
#[repr(C)]
pub struct OneFeature {
    s_type: StructureType,
    p_next: *mut c_void,
    pub is_supported: vk::Bool32,
}

/// `VkAntiLagDataAMD`.
#[repr(C)]
pub struct AntiLagData {
    s_type: StructureType,
    p_next: *const c_void,
    pub mode: u32,
    pub max_fps: u32,
    pub presentation: *const AntiLagPresentation,
}

/// `VkAntiLagPresentationInfoAMD`.
#[repr(C)]
pub struct AntiLagPresentation {
    s_type: StructureType,
    p_next: *mut c_void,
    pub stage: u32,
    frame_index: u64,
}
