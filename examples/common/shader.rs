//! Shader modules, and one descriptor set of buffers to go with them.

use super::{Result, gpu::Factory};
use ash::vk;
use inflight::frames::Owned;

pub fn module(gpu: &Factory, spirv: &[u8]) -> Result<Owned<vk::ShaderModule>> {
    let code = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
    let info = vk::ShaderModuleCreateInfo::default().code(&code);
    // SAFETY: the programs pass only compiled shaders.
    Ok(unsafe {
        Owned::new(
            &gpu.context,
            gpu.device().create_shader_module(&info, None)?,
        )
    })
}

pub fn stage(
    module: &vk::ShaderModule,
    stage: vk::ShaderStageFlags,
) -> vk::PipelineShaderStageCreateInfo<'_> {
    vk::PipelineShaderStageCreateInfo::default()
        .module(*module)
        .stage(stage)
        .name(c"main")
}

pub struct Layout {
    pub pipeline: Owned<vk::PipelineLayout>,
    set: Owned<vk::DescriptorSetLayout>,
    types: &'static [vk::DescriptorType],
}

pub struct DescriptorSet {
    pub raw: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
}

impl Layout {
    pub fn new(gpu: &Factory, types: &'static [vk::DescriptorType]) -> Result<Self> {
        let binding = |(index, &kind)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index)
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings: Vec<_> = (0..).zip(types).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the create infos are complete.
        unsafe {
            let set = Owned::new(
                &gpu.context,
                gpu.device().create_descriptor_set_layout(&info, None)?,
            );
            let info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(std::slice::from_ref(&set));
            let pipeline = Owned::new(
                &gpu.context,
                gpu.device().create_pipeline_layout(&info, None)?,
            );
            Ok(Self {
                pipeline,
                set,
                types,
            })
        }
    }

    /// A set with one whole buffer at each binding.
    pub fn bind(&self, gpu: &Factory, buffers: &[vk::Buffer]) -> Result<DescriptorSet> {
        let size = |&ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count: 1,
        };
        let sizes: Vec<_> = self.types.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let device = gpu.device();
        // SAFETY: the pool has room for the set, and each buffer can be of either type.
        unsafe {
            let pool = Owned::new(&gpu.context, device.create_descriptor_pool(&info, None)?);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(*pool)
                .set_layouts(std::slice::from_ref(&self.set));
            let raw = device.allocate_descriptor_sets(&info)?[0];
            for ((binding, &kind), &buffer) in (0..).zip(self.types).zip(buffers) {
                let whole = [vk::DescriptorBufferInfo::default()
                    .buffer(buffer)
                    .range(vk::WHOLE_SIZE)];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(raw)
                    .dst_binding(binding)
                    .descriptor_type(kind)
                    .buffer_info(&whole);
                device.update_descriptor_sets(&[write], &[]);
            }
            Ok(DescriptorSet { raw, _pool: pool })
        }
    }
}
