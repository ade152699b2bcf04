//! The loader, the instance and the validation layer.

use super::Extension;
use crate::frames::{Requirements, lists, load_vulkan};
use anyhow::{Context as _, Result, anyhow, bail};
use ash::{ext, khr, vk};
use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use winit::raw_window_handle::RawDisplayHandle;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
/// One mistake repeats every frame; later errors are counted but not printed.
const ERRORS_PRINTED: u64 = 10;

const NO_LOADER: &str = "no Vulkan loader was found. Install libvulkan1 (Debian, Ubuntu), vulkan-loader (Fedora) or \
    vulkan-icd-loader (Arch); on Windows your GPU's driver; on macOS the Vulkan SDK";
pub(super) const NO_DRIVER: &str = "no Vulkan driver was found. Install your GPU's driver, or mesa-vulkan-drivers \
    (Arch: vulkan-swrast) for lavapipe, which needs no GPU";

/// Counts the validation layer's errors, those of the teardown too.
#[derive(Clone, Default)]
pub struct ValidationErrors(Arc<AtomicU64>);

impl ValidationErrors {
    pub fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Instance {
    pub(super) raw: ash::Instance,
    pub(super) entry: ash::Entry,
    /// The extensions that the user turned off.
    pub(super) disabled: Vec<Extension>,
    /// Those of a window's instance even without a display, so that `devices` can list all features.
    pub(super) requirements: Requirements,
    validation: Option<(vk::DebugUtilsMessengerEXT, ValidationErrors)>,
}

impl Instance {
    /// With a `display`, the instance can make surfaces on it.
    pub fn new(
        display: Option<RawDisplayHandle>,
        validate: bool,
        disabled: &[Extension],
    ) -> Result<Arc<Self>> {
        // SAFETY: this runs the system loader's initialisers, which is what it is there for.
        let entry = unsafe { load_vulkan() }.map_err(|error| anyhow!("{NO_LOADER} ({error})"))?;
        // SAFETY: plain queries of the loader.
        let offered =
            unsafe { entry.enumerate_instance_extension_properties(None) }.context(NO_DRIVER)?;
        let has = |name: &CStr| lists(&offered, name);

        let mut extensions = Vec::new();
        let mut flags = vk::InstanceCreateFlags::empty();
        if has(khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let requirements = Requirements::new(&entry, vk::API_VERSION_1_2, true)?;
        if let Some(display) = display {
            extensions.extend(ash_window::enumerate_required_extensions(display)?);
            extensions.extend(requirements.instance_extensions());
        }

        let errors = ValidationErrors::default();
        let messenger_info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(report))
            .user_data(Arc::as_ptr(&errors.0).cast_mut().cast());
        let mut features = vk::ValidationFeaturesEXT::default().enabled_validation_features(&[
            vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION,
        ]);
        // Without this, newer layers do not look at what shaders read and write.
        let settings = [vk::LayerSettingEXT {
            value_count: 1,
            p_values: std::ptr::from_ref(&vk::TRUE).cast(),
            ..vk::LayerSettingEXT::default()
                .layer_name(VALIDATION_LAYER)
                .setting_name(c"syncval_shader_accesses_heuristic")
                .ty(vk::LayerSettingTypeEXT::BOOL32)
        }];
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let application = vk::ApplicationInfo::default()
            .application_name(c"inflight")
            .api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .flags(flags);
        let mut during_creation = messenger_info;
        if validate {
            // SAFETY: a plain query of the loader.
            let Ok(of_layer) =
                (unsafe { entry.enumerate_instance_extension_properties(Some(VALIDATION_LAYER)) })
            else {
                bail!(
                    "--validate needs the validation layer. Install vulkan-validationlayers or the Vulkan SDK"
                );
            };
            extensions
                .extend([ext::debug_utils::NAME, ext::validation_features::NAME].map(CStr::as_ptr));
            info = info
                .enabled_layer_names(&layers)
                .push_next(&mut during_creation)
                .push_next(&mut features);
            if lists(&of_layer, ext::layer_settings::NAME) {
                // The layer reads them without the extension enabled, and older loaders refuse its name.
                info = info.push_next(&mut settings);
            }
        }
        // SAFETY: everything that the create info points to lives until the call returns, and the
        // callback's counter until the instance is destroyed.
        let raw = match unsafe {
            entry.create_instance(&info.enabled_extension_names(&extensions), None)
        } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => bail!(NO_DRIVER),
            Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT) if !has(khr::surface::NAME) => {
                bail!(NO_DRIVER)
            }
            Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT) if display.is_some() => {
                bail!(
                    "no Vulkan driver can present to this kind of display. Try `inflight run --headless`"
                )
            }
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                bail!("the validation layer is installed but failed to load")
            }
            other => other.context("vkCreateInstance failed")?,
        };
        let mut instance = Self {
            raw,
            entry,
            disabled: disabled.to_vec(),
            requirements,
            validation: validate.then(|| (vk::DebugUtilsMessengerEXT::null(), errors)),
        };
        if let Some((messenger, _)) = &mut instance.validation {
            let debug = ext::debug_utils::Instance::new(&instance.entry, &instance.raw);
            // SAFETY: the extension is enabled, and the counter outlives the messenger.
            *messenger = unsafe { debug.create_debug_utils_messenger(&messenger_info, None) }
                .context("vkCreateDebugUtilsMessengerEXT failed")?;
        }
        Ok(Arc::new(instance))
    }

    /// `None` without validation, when the count is unknown.
    pub fn validation_errors(&self) -> Option<ValidationErrors> {
        self.validation.as_ref().map(|(_, errors)| errors.clone())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: devices and surfaces hold an `Arc` of the instance, so they are gone.
        unsafe {
            if let Some((messenger, _)) = self.validation {
                ext::debug_utils::Instance::new(&self.entry, &self.raw)
                    .destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn report(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    errors: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer to the counter that it was given.
    let (message, errors) = unsafe { ((*data).message_as_c_str(), &*errors.cast::<AtomicU64>()) };
    if errors.fetch_add(1, Ordering::Relaxed) < ERRORS_PRINTED {
        eprintln!(
            "validation error: {}",
            message.unwrap_or_default().to_string_lossy()
        );
    }
    vk::FALSE
}
