//! The optional features that a user's shader may need. All that a device has are enabled, so that
//! a reloaded shader can need more than the first did.

use super::{Adapter, Gpu, Instance};
use crate::frames::{During as _, lists};
use anyhow::Result;
use ash::{ext, khr, vk};
use rspirv::spirv::Capability;
use std::ffi::{CStr, c_char};

/// The device extensions that shaders may need.
const EXTENSIONS: [&CStr; 4] = [
    ext::shader_atomic_float::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::shader_clock::NAME,
    khr::shader_non_semantic_info::NAME,
];
/// The SPIR-V extensions that Vulkan 1.2 takes as they are.
const CORE_SPIRV_EXTENSIONS: [&str; 10] = [
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_float_controls",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_multiview",
    "SPV_KHR_device_group",
    "SPV_EXT_descriptor_indexing",
];

pub enum Support {
    Enabled,
    /// The device lacks this feature or extension.
    Lacks(&'static str),
    /// The program never enables it.
    Unknown,
}

#[derive(Default)]
pub struct ShaderFeatures {
    core: vk::PhysicalDeviceFeatures,
    storage16: vk::PhysicalDevice16BitStorageFeatures<'static>,
    storage8: vk::PhysicalDevice8BitStorageFeatures<'static>,
    small_types: vk::PhysicalDeviceShaderFloat16Int8Features<'static>,
    atomic64: vk::PhysicalDeviceShaderAtomicInt64Features<'static>,
    pointers: vk::PhysicalDeviceVariablePointersFeatures<'static>,
    scalar_layout: vk::PhysicalDeviceScalarBlockLayoutFeatures<'static>,
    uniform_layout: vk::PhysicalDeviceUniformBufferStandardLayoutFeatures<'static>,
    subgroup_types: vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures<'static>,
    memory_model: vk::PhysicalDeviceVulkanMemoryModelFeatures<'static>,
    atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    subgroup_operations: vk::SubgroupFeatureFlags,
    extensions: Vec<&'static CStr>,
}

/// Pushes the structures that the device knows onto a query or a create info.
macro_rules! chain {
    ($features:ident, $head:expr) => {
        chain!($features, $head,
            [storage16, storage8, small_types, atomic64, pointers, scalar_layout, uniform_layout, subgroup_types, memory_model],
            [atomic_float if ext::shader_atomic_float::NAME, dot_product if khr::shader_integer_dot_product::NAME,
             clock if khr::shader_clock::NAME])
    };
    ($features:ident, $head:expr, [$($core:ident),*], [$($optional:ident if $extension:expr),*]) => {{
        let mut head = $head;
        // A structure that has been in a chain still points to its neighbour there.
        $($features.$core.p_next = std::ptr::null_mut();
        head = head.push_next(&mut $features.$core);)*
        $(if $features.extensions.contains(&$extension) {
            $features.$optional.p_next = std::ptr::null_mut();
            head = head.push_next(&mut $features.$optional);
        })*
        head
    }};
}

impl ShaderFeatures {
    /// `adapter` has Vulkan 1.2.
    pub(super) fn query(instance: &Instance, adapter: &Adapter) -> Result<Self> {
        // SAFETY: the device is the instance's.
        let offered = unsafe {
            instance
                .raw
                .enumerate_device_extension_properties(adapter.raw)
        };
        let offered = offered.during("vkEnumerateDeviceExtensionProperties")?;
        let mut found = Self {
            extensions: EXTENSIONS
                .into_iter()
                .filter(|name| lists(&offered, name))
                .collect(),
            ..Self::default()
        };
        let mut query = chain!(found, vk::PhysicalDeviceFeatures2::default());
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        // SAFETY: the device's version or its extensions cover each structure.
        unsafe {
            instance
                .raw
                .get_physical_device_features2(adapter.raw, &mut query);
            instance
                .raw
                .get_physical_device_properties2(adapter.raw, &mut properties);
        }
        let all = query.features;
        found.core = vk::PhysicalDeviceFeatures {
            shader_float64: all.shader_float64,
            shader_int64: all.shader_int64,
            shader_int16: all.shader_int16,
            shader_storage_image_extended_formats: all.shader_storage_image_extended_formats,
            shader_storage_image_read_without_format: all.shader_storage_image_read_without_format,
            shader_storage_image_write_without_format: all
                .shader_storage_image_write_without_format,
            ..Default::default()
        };
        found.subgroup_operations = subgroups.supported_operations;
        Ok(found)
    }

    /// The features of Vulkan 1.0 to enable.
    pub(super) fn core(&self) -> vk::PhysicalDeviceFeatures {
        self.core
    }

    pub(super) fn device_extensions(&self) -> impl Iterator<Item = *const c_char> {
        self.extensions.iter().map(|name| name.as_ptr())
    }

    /// `info` with the later features. Its chain must not have the structures of Vulkan 1.1 and 1.2.
    pub(super) fn enable<'a>(
        &'a mut self,
        info: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        chain!(self, info)
    }

    pub fn capability(&self, capability: Capability) -> Support {
        use Capability as C;
        use vk::SubgroupFeatureFlags as Subgroup;
        let (core, storage16, storage8) = (&self.core, &self.storage16, &self.storage8);
        let subgroup = |operations| self.subgroup_operations.contains(operations).into();
        #[rustfmt::skip]
        let (feature, offered) = match capability {
            C::Matrix | C::Shader | C::Image1D | C::Sampled1D | C::ImageBuffer | C::SampledBuffer | C::ImageQuery
            | C::DerivativeControl | C::StorageImageExtendedFormats | C::GroupNonUniform => return Support::Enabled,
            C::Float64 => ("shaderFloat64", core.shader_float64),
            C::Int64 => ("shaderInt64", core.shader_int64),
            C::Int16 => ("shaderInt16", core.shader_int16),
            C::Float16 => ("shaderFloat16", self.small_types.shader_float16),
            C::Int8 => ("shaderInt8", self.small_types.shader_int8),
            C::Int64Atomics => ("shaderBufferInt64Atomics", self.atomic64.shader_buffer_int64_atomics),
            C::StorageImageReadWithoutFormat => ("shaderStorageImageReadWithoutFormat", core.shader_storage_image_read_without_format),
            C::StorageImageWriteWithoutFormat => ("shaderStorageImageWriteWithoutFormat", core.shader_storage_image_write_without_format),
            C::StorageBuffer16BitAccess => ("storageBuffer16BitAccess", storage16.storage_buffer16_bit_access),
            C::UniformAndStorageBuffer16BitAccess => ("uniformAndStorageBuffer16BitAccess", storage16.uniform_and_storage_buffer16_bit_access),
            C::StoragePushConstant16 => ("storagePushConstant16", storage16.storage_push_constant16),
            C::StorageBuffer8BitAccess => ("storageBuffer8BitAccess", storage8.storage_buffer8_bit_access),
            C::UniformAndStorageBuffer8BitAccess => ("uniformAndStorageBuffer8BitAccess", storage8.uniform_and_storage_buffer8_bit_access),
            C::StoragePushConstant8 => ("storagePushConstant8", storage8.storage_push_constant8),
            C::VariablePointers => ("variablePointers", self.pointers.variable_pointers),
            C::VariablePointersStorageBuffer => ("variablePointersStorageBuffer", self.pointers.variable_pointers_storage_buffer),
            C::VulkanMemoryModel => ("vulkanMemoryModel", self.memory_model.vulkan_memory_model),
            C::VulkanMemoryModelDeviceScope => ("vulkanMemoryModelDeviceScope", self.memory_model.vulkan_memory_model_device_scope),
            C::AtomicFloat32AddEXT => ("shaderBufferFloat32AtomicAdd", self.atomic_float.shader_buffer_float32_atomic_add),
            C::AtomicFloat64AddEXT => ("shaderBufferFloat64AtomicAdd", self.atomic_float.shader_buffer_float64_atomic_add),
            C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked =>
                ("shaderIntegerDotProduct", self.dot_product.shader_integer_dot_product),
            C::ShaderClockKHR => ("shaderSubgroupClock", self.clock.shader_subgroup_clock),
            C::GroupNonUniformVote => ("subgroup votes", subgroup(Subgroup::VOTE)),
            C::GroupNonUniformArithmetic => ("subgroup arithmetic", subgroup(Subgroup::ARITHMETIC)),
            C::GroupNonUniformBallot => ("subgroup ballots", subgroup(Subgroup::BALLOT)),
            C::GroupNonUniformShuffle => ("subgroup shuffles", subgroup(Subgroup::SHUFFLE)),
            C::GroupNonUniformShuffleRelative => ("relative subgroup shuffles", subgroup(Subgroup::SHUFFLE_RELATIVE)),
            C::GroupNonUniformClustered => ("clustered subgroup operations", subgroup(Subgroup::CLUSTERED)),
            C::GroupNonUniformQuad => ("subgroup quad operations", subgroup(Subgroup::QUAD)),
            _ => return Support::Unknown,
        };
        match offered {
            vk::FALSE => Support::Lacks(feature),
            _ => Support::Enabled,
        }
    }

    pub fn extension(&self, spirv_name: &str) -> Support {
        let needed = match spirv_name {
            "SPV_EXT_shader_atomic_float_add" => ext::shader_atomic_float::NAME,
            "SPV_KHR_integer_dot_product" => khr::shader_integer_dot_product::NAME,
            "SPV_KHR_shader_clock" => khr::shader_clock::NAME,
            "SPV_KHR_non_semantic_info" => khr::shader_non_semantic_info::NAME,
            core if CORE_SPIRV_EXTENSIONS.contains(&core) => return Support::Enabled,
            _ => return Support::Unknown,
        };
        match self.extensions.contains(&needed) {
            true => Support::Enabled,
            false => Support::Lacks(needed.to_str().unwrap_or_default()),
        }
    }
}

impl Gpu {
    /// Those that the device was opened with.
    pub fn shader_features(&self) -> Result<ShaderFeatures> {
        ShaderFeatures::query(&self.instance, &self.adapter)
    }

    pub fn has_storage_images_of(&self, format: vk::Format) -> bool {
        // SAFETY: the device is the instance's.
        let properties = unsafe {
            (self.instance.raw).get_physical_device_format_properties(self.adapter.raw, format)
        };
        properties
            .optimal_tiling_features
            .contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
    }
}
