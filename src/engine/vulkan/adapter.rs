//! What each physical device can do, and which to use.

use super::instance::NO_DRIVER;
use super::queues::{self, SideQueues};
use super::{Instance, Surface};
use crate::engine::BadInput;
use crate::frames::{DeviceInfo, Features, lists};
use crate::timing::{DisplayTimeSource, Queue};
use anyhow::{Context as _, Result, bail, ensure};
use ash::{ext, khr, vk};
use std::ffi::CStr;

/// A larger number in `--device` is taken for part of a name, such as 4090.
const MAX_INDEX: usize = 100;

/// Something optional, which `--disable` can turn off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    CalibratedTimestamps,
    TimelineSemaphore,
    SwapchainMaintenance1,
    PresentTiming,
    WpPresentation,
    GoogleDisplayTiming,
    PresentWait2,
    PresentWait,
    ExternalMemoryHost,
    MemoryBudget,
}

impl Extension {
    pub const ALL: [Self; 10] = [
        Self::CalibratedTimestamps,
        Self::TimelineSemaphore,
        Self::SwapchainMaintenance1,
        Self::PresentTiming,
        Self::WpPresentation,
        Self::GoogleDisplayTiming,
        Self::PresentWait2,
        Self::PresentWait,
        Self::ExternalMemoryHost,
        Self::MemoryBudget,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::CalibratedTimestamps => "VK_EXT_calibrated_timestamps",
            Self::TimelineSemaphore => "VK_KHR_timeline_semaphore",
            Self::SwapchainMaintenance1 => "VK_EXT_swapchain_maintenance1",
            Self::PresentTiming => DisplayTimeSource::PresentTiming.name(),
            Self::WpPresentation => DisplayTimeSource::WpPresentation.name(),
            Self::GoogleDisplayTiming => DisplayTimeSource::GoogleDisplayTiming.name(),
            Self::PresentWait2 => DisplayTimeSource::PresentWait2.name(),
            Self::PresentWait => DisplayTimeSource::PresentWait.name(),
            Self::ExternalMemoryHost => "VK_EXT_external_memory_host",
            Self::MemoryBudget => "VK_EXT_memory_budget",
        }
    }

    /// What a device loses without it.
    pub fn loss(self) -> &'static str {
        match self {
            Self::CalibratedTimestamps => "latency, queued time, overlap and the GPU lane are n/a",
            Self::TimelineSemaphore => {
                "no timeline or async-compute mode, and stream copies on the graphics queue"
            }
            Self::SwapchainMaintenance1 => "present semaphores belong to images instead of slots",
            Self::PresentTiming
            | Self::WpPresentation
            | Self::GoogleDisplayTiming
            | Self::PresentWait2 => "display times need another source",
            Self::PresentWait => {
                "without another source, display times are n/a and vsync is paced by its rate alone"
            }
            Self::ExternalMemoryHost => "the host-memory study has no imported memory",
            Self::MemoryBudget => "sizes are checked against whole heaps, not against what is free",
        }
    }
}

/// A physical device, as far as the engine cares.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub index: usize,
    pub name: String,
    pub driver: String,
    kind_name: &'static str,
    pub api_version: u32,
    pub kind: vk::PhysicalDeviceType,
    pub limits: vk::PhysicalDeviceLimits,
    /// What it has, less what the user turned off.
    pub features: Features,
    pub large_points: bool,
    /// Whether it can keep a shader's stray accesses inside their buffer.
    pub robust_access: bool,
    pub timestamps: bool,
    pub queue_count: u32,
    /// `maxMemoryAllocationSize`.
    pub largest_allocation: u64,
    imports_host_memory: bool,
    memory_budget: bool,
    pub(super) side_queues: SideQueues,
    /// `None` without a window to ask about.
    pub presents: Option<bool>,
    /// The best source of that window's display times under FIFO.
    pub display_time_source: Option<DisplayTimeSource>,
    has_wp_presentation: bool,
    pub(super) raw: vk::PhysicalDevice,
    pub(super) family: Option<u32>,
    pub(super) portability_subset: bool,
}

impl Adapter {
    /// Every device of the instance. There is at least one.
    pub fn all(instance: &Instance, surface: Option<&Surface>) -> Result<Vec<Self>> {
        // SAFETY: the instance is alive.
        let devices = unsafe { instance.raw.enumerate_physical_devices() }.context(NO_DRIVER)?;
        ensure!(!devices.is_empty(), NO_DRIVER);
        devices
            .into_iter()
            .enumerate()
            .map(|(index, raw)| Self::query(instance, surface, index, raw))
            .collect()
    }

    /// The device with this index or with this in its name; by default the best that is usable.
    pub fn choose<'a>(all: &'a [Self], wanted: Option<&str>) -> Result<&'a Self> {
        let matches = |adapter: &&Self| match wanted.map(|text| (text, text.parse::<usize>())) {
            None => true,
            Some((_, Ok(index))) if index < MAX_INDEX => adapter.index == index,
            Some((text, _)) => {
                let known_as = if adapter.name.starts_with("llvmpipe") {
                    "lavapipe"
                } else {
                    ""
                };
                format!("{} {known_as}", adapter.name)
                    .to_lowercase()
                    .contains(&text.to_lowercase())
            }
        };
        let best = all
            .iter()
            .filter(matches)
            .min_by_key(|adapter| (adapter.flaw().is_some(), adapter.rank()));
        let Some(best) = best else {
            let names: Vec<_> = all
                .iter()
                .map(|adapter| format!("{} ({})", adapter.index, adapter.name))
                .collect();
            bail!(BadInput(format!(
                "no device matches {:?}; the devices are {}",
                wanted.unwrap_or_default(),
                names.join(", ")
            )));
        };
        match best.flaw() {
            Some(flaw) => bail!("{} {flaw}", best.name),
            None => Ok(best),
        }
    }

    /// Whether it has `extension`, and the user has left that on.
    pub fn has(&self, extension: Extension) -> bool {
        match extension {
            Extension::CalibratedTimestamps => self.features.calibrated_timestamps,
            Extension::TimelineSemaphore => self.features.timeline_semaphore,
            Extension::SwapchainMaintenance1 => self.features.swapchain_maintenance1,
            Extension::PresentTiming => self.features.present_timing,
            Extension::WpPresentation => self.has_wp_presentation,
            Extension::GoogleDisplayTiming => self.features.google_display_timing,
            Extension::PresentWait2 => self.features.present_wait2,
            Extension::PresentWait => self.features.present_wait,
            Extension::ExternalMemoryHost => self.imports_host_memory,
            Extension::MemoryBudget => self.memory_budget,
        }
    }

    /// Whether `queue`'s job has a queue apart from the graphics queue.
    pub fn has_own(&self, queue: Queue) -> bool {
        self.side_queues[queue as usize].is_some()
    }

    /// Why the engine cannot run on it, if so.
    pub fn flaw(&self) -> Option<&'static str> {
        if self.api_version < vk::API_VERSION_1_2 {
            Some("lacks Vulkan 1.2")
        } else if self.family.is_none() {
            Some("has no queue for both graphics and compute")
        } else if self.presents == Some(false) {
            Some("cannot present to this display; `inflight run --headless` needs none")
        } else {
            None
        }
    }

    /// Whether its "GPU" is CPU threads.
    pub fn is_software(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    /// Whether the parts of one submit can be timed. Before macOS 15, MoltenVK moves the timestamps
    /// between them to the end, and it does not say which system it runs on.
    pub fn times_parts(&self) -> bool {
        !self.driver.starts_with("MoltenVK")
    }

    pub fn kind_name(&self) -> &'static str {
        self.kind_name
    }

    /// Lower is better.
    fn rank(&self) -> u8 {
        match self.kind {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
            vk::PhysicalDeviceType::VIRTUAL_GPU => 2,
            vk::PhysicalDeviceType::CPU => 4,
            _ => 3,
        }
    }

    fn query(
        instance: &Instance,
        surface: Option<&Surface>,
        index: usize,
        raw: vk::PhysicalDevice,
    ) -> Result<Self> {
        let vulkan = &instance.raw;
        // SAFETY: queries of a device that the instance has just listed.
        let (properties, families, extensions) = unsafe {
            (
                vulkan.get_physical_device_properties(raw),
                vulkan.get_physical_device_queue_family_properties(raw),
                vulkan
                    .enumerate_device_extension_properties(raw)
                    .context("cannot list a device's extensions")?,
            )
        };
        let has = |name: &CStr| lists(&extensions, name);
        let allowed = |extension| !instance.disabled.contains(&extension);

        let mut allocations = vk::PhysicalDeviceMaintenance3Properties::default();
        // SAFETY: the device is the instance's, which asked for Vulkan 1.2, and its own version covers
        // the structure. Features for a window are enabled only if the instance has one.
        let (info, core, offered) = unsafe {
            if properties.api_version >= vk::API_VERSION_1_2 {
                let mut chain =
                    vk::PhysicalDeviceProperties2::default().push_next(&mut allocations);
                vulkan.get_physical_device_properties2(raw, &mut chain);
            }
            (
                DeviceInfo::query(vulkan, raw, true),
                vulkan.get_physical_device_features(raw),
                instance.requirements.features(vulkan, raw)?,
            )
        };

        let presents = |family| {
            surface.map(|surface| has(khr::swapchain::NAME) && surface.accepts(raw, family))
        };
        let family = (0..)
            .zip(&families)
            .filter(|(_, family)| {
                family
                    .queue_flags
                    .contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
            })
            .min_by_key(|(index, _)| presents(*index) == Some(false));
        let timestamps = family.is_some_and(|(_, family)| family.timestamp_valid_bits > 0);
        let features = Features {
            timeline_semaphore: offered.timeline_semaphore && allowed(Extension::TimelineSemaphore),
            calibrated_timestamps: offered.calibrated_timestamps
                && timestamps
                && allowed(Extension::CalibratedTimestamps),
            swapchain_maintenance1: offered.swapchain_maintenance1
                && allowed(Extension::SwapchainMaintenance1),
            present_timing: offered.present_timing && allowed(Extension::PresentTiming),
            google_display_timing: offered.google_display_timing
                && allowed(Extension::GoogleDisplayTiming),
            present_wait2: offered.present_wait2 && allowed(Extension::PresentWait2),
            present_wait: offered.present_wait && allowed(Extension::PresentWait),
            ..offered
        };
        let presents = family.and_then(|(index, _)| presents(index));
        let usable_surface = surface.filter(|_| presents == Some(true));
        Ok(Self {
            index,
            name: info.name,
            driver: info.driver,
            kind_name: info.kind,
            api_version: properties.api_version,
            kind: properties.device_type,
            limits: properties.limits,
            features,
            largest_allocation: allocations.max_memory_allocation_size,
            imports_host_memory: has(ext::external_memory_host::NAME)
                && allowed(Extension::ExternalMemoryHost),
            memory_budget: has(ext::memory_budget::NAME) && allowed(Extension::MemoryBudget),
            side_queues: family
                .map(|(index, _)| queues::choose(&families, index))
                .unwrap_or_default(),
            large_points: core.large_points == vk::TRUE,
            robust_access: core.robust_buffer_access == vk::TRUE,
            timestamps,
            queue_count: families.iter().map(|family| family.queue_count).sum(),
            presents,
            display_time_source: usable_surface
                .and_then(|own| own.display_time_source(raw, features)),
            has_wp_presentation: surface.is_some_and(Surface::has_wp_presentation),
            raw,
            family: family.map(|(index, _)| index),
            portability_subset: has(khr::portability_subset::NAME),
        })
    }
}
