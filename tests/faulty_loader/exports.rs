//! The symbols of a Vulkan 1.3 loader, for programs that link it. Each is a jump to what
//! `vkGetInstanceProcAddr` would give, and so needs no signature.

use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

macro_rules! exports {
    ($($name:ident)*) => {
        /// Runs when the library is loaded.
        #[used]
        #[unsafe(link_section = ".init_array")]
        static AIM_JUMPS: unsafe extern "C" fn() = {
            unsafe extern "C" fn aim_jumps() {
                $({
                    static TARGET: AtomicUsize = AtomicUsize::new(0);
                    #[unsafe(naked)]
                    #[unsafe(no_mangle)]
                    unsafe extern "system" fn $name() {
                        std::arch::naked_asm!("jmp qword ptr [rip + {}]", sym TARGET)
                    }
                    TARGET.store(target(stringify!($name)), Relaxed);
                })*
            }
            aim_jumps
        };
    };
}

unsafe fn target(name: &str) -> usize {
    let name = CString::new(name).expect("a name");
    let below = crate::wrap(name.as_ptr(), crate::symbol(&name));
    (crate::layer::hook(Default::default(), name.as_ptr()).or(below))
        .map_or(0, |function| function as usize)
}

exports! {
    vkAcquireNextImage2KHR vkAcquireNextImageKHR vkAllocateCommandBuffers vkAllocateDescriptorSets
    vkAllocateMemory vkBeginCommandBuffer vkBindBufferMemory vkBindBufferMemory2 vkBindImageMemory
    vkBindImageMemory2 vkCmdBeginQuery vkCmdBeginRenderPass vkCmdBeginRenderPass2
    vkCmdBeginRendering vkCmdBindDescriptorSets vkCmdBindIndexBuffer vkCmdBindPipeline
    vkCmdBindVertexBuffers vkCmdBindVertexBuffers2 vkCmdBlitImage vkCmdBlitImage2
    vkCmdClearAttachments vkCmdClearColorImage vkCmdClearDepthStencilImage vkCmdCopyBuffer
    vkCmdCopyBuffer2 vkCmdCopyBufferToImage vkCmdCopyBufferToImage2 vkCmdCopyImage vkCmdCopyImage2
    vkCmdCopyImageToBuffer vkCmdCopyImageToBuffer2 vkCmdCopyQueryPoolResults vkCmdDispatch
    vkCmdDispatchBase vkCmdDispatchIndirect vkCmdDraw vkCmdDrawIndexed vkCmdDrawIndexedIndirect
    vkCmdDrawIndexedIndirectCount vkCmdDrawIndirect vkCmdDrawIndirectCount vkCmdEndQuery
    vkCmdEndRenderPass vkCmdEndRenderPass2 vkCmdEndRendering vkCmdExecuteCommands vkCmdFillBuffer
    vkCmdNextSubpass vkCmdNextSubpass2 vkCmdPipelineBarrier vkCmdPipelineBarrier2 vkCmdPushConstants
    vkCmdResetEvent vkCmdResetEvent2 vkCmdResetQueryPool vkCmdResolveImage vkCmdResolveImage2
    vkCmdSetBlendConstants vkCmdSetCullMode vkCmdSetDepthBias vkCmdSetDepthBiasEnable
    vkCmdSetDepthBounds vkCmdSetDepthBoundsTestEnable vkCmdSetDepthCompareOp vkCmdSetDepthTestEnable
    vkCmdSetDepthWriteEnable vkCmdSetDeviceMask vkCmdSetEvent vkCmdSetEvent2 vkCmdSetFrontFace
    vkCmdSetLineWidth vkCmdSetPrimitiveRestartEnable vkCmdSetPrimitiveTopology
    vkCmdSetRasterizerDiscardEnable vkCmdSetScissor vkCmdSetScissorWithCount
    vkCmdSetStencilCompareMask vkCmdSetStencilOp vkCmdSetStencilReference vkCmdSetStencilTestEnable
    vkCmdSetStencilWriteMask vkCmdSetViewport vkCmdSetViewportWithCount vkCmdUpdateBuffer
    vkCmdWaitEvents vkCmdWaitEvents2 vkCmdWriteTimestamp vkCmdWriteTimestamp2 vkCreateBuffer
    vkCreateBufferView vkCreateCommandPool vkCreateComputePipelines vkCreateDescriptorPool
    vkCreateDescriptorSetLayout vkCreateDescriptorUpdateTemplate vkCreateDevice
    vkCreateDisplayModeKHR vkCreateDisplayPlaneSurfaceKHR vkCreateEvent vkCreateFence
    vkCreateFramebuffer vkCreateGraphicsPipelines vkCreateHeadlessSurfaceEXT vkCreateImage
    vkCreateImageView vkCreateInstance vkCreatePipelineCache vkCreatePipelineLayout
    vkCreatePrivateDataSlot vkCreateQueryPool vkCreateRenderPass vkCreateRenderPass2 vkCreateSampler
    vkCreateSamplerYcbcrConversion vkCreateSemaphore vkCreateShaderModule
    vkCreateSharedSwapchainsKHR vkCreateSwapchainKHR vkCreateWaylandSurfaceKHR vkCreateXcbSurfaceKHR
    vkCreateXlibSurfaceKHR vkDestroyBuffer vkDestroyBufferView vkDestroyCommandPool
    vkDestroyDescriptorPool vkDestroyDescriptorSetLayout vkDestroyDescriptorUpdateTemplate
    vkDestroyDevice vkDestroyEvent vkDestroyFence vkDestroyFramebuffer vkDestroyImage
    vkDestroyImageView vkDestroyInstance vkDestroyPipeline vkDestroyPipelineCache
    vkDestroyPipelineLayout vkDestroyPrivateDataSlot vkDestroyQueryPool vkDestroyRenderPass
    vkDestroySampler vkDestroySamplerYcbcrConversion vkDestroySemaphore vkDestroyShaderModule
    vkDestroySurfaceKHR vkDestroySwapchainKHR vkDeviceWaitIdle vkEndCommandBuffer
    vkEnumerateDeviceExtensionProperties vkEnumerateDeviceLayerProperties
    vkEnumerateInstanceExtensionProperties vkEnumerateInstanceLayerProperties
    vkEnumerateInstanceVersion vkEnumeratePhysicalDeviceGroups vkEnumeratePhysicalDevices
    vkFlushMappedMemoryRanges vkFreeCommandBuffers vkFreeDescriptorSets vkFreeMemory
    vkGetBufferDeviceAddress vkGetBufferMemoryRequirements vkGetBufferMemoryRequirements2
    vkGetBufferOpaqueCaptureAddress vkGetDescriptorSetLayoutSupport
    vkGetDeviceBufferMemoryRequirements vkGetDeviceGroupPeerMemoryFeatures
    vkGetDeviceGroupPresentCapabilitiesKHR vkGetDeviceGroupSurfacePresentModesKHR
    vkGetDeviceImageMemoryRequirements vkGetDeviceImageSparseMemoryRequirements
    vkGetDeviceMemoryCommitment vkGetDeviceMemoryOpaqueCaptureAddress vkGetDeviceProcAddr
    vkGetDeviceQueue vkGetDeviceQueue2 vkGetDisplayModeProperties2KHR vkGetDisplayModePropertiesKHR
    vkGetDisplayPlaneCapabilities2KHR vkGetDisplayPlaneCapabilitiesKHR
    vkGetDisplayPlaneSupportedDisplaysKHR vkGetEventStatus vkGetFenceStatus
    vkGetImageMemoryRequirements vkGetImageMemoryRequirements2 vkGetImageSparseMemoryRequirements
    vkGetImageSparseMemoryRequirements2 vkGetImageSubresourceLayout
    vkGetPhysicalDeviceDisplayPlaneProperties2KHR vkGetPhysicalDeviceDisplayPlanePropertiesKHR
    vkGetPhysicalDeviceDisplayProperties2KHR vkGetPhysicalDeviceDisplayPropertiesKHR
    vkGetPhysicalDeviceExternalBufferProperties vkGetPhysicalDeviceExternalFenceProperties
    vkGetPhysicalDeviceExternalSemaphoreProperties vkGetPhysicalDeviceFeatures
    vkGetPhysicalDeviceFeatures2 vkGetPhysicalDeviceFormatProperties
    vkGetPhysicalDeviceFormatProperties2 vkGetPhysicalDeviceImageFormatProperties
    vkGetPhysicalDeviceImageFormatProperties2 vkGetPhysicalDeviceMemoryProperties
    vkGetPhysicalDeviceMemoryProperties2 vkGetPhysicalDevicePresentRectanglesKHR
    vkGetPhysicalDeviceProperties vkGetPhysicalDeviceProperties2
    vkGetPhysicalDeviceQueueFamilyProperties vkGetPhysicalDeviceQueueFamilyProperties2
    vkGetPhysicalDeviceSparseImageFormatProperties vkGetPhysicalDeviceSparseImageFormatProperties2
    vkGetPhysicalDeviceSurfaceCapabilities2KHR vkGetPhysicalDeviceSurfaceCapabilitiesKHR
    vkGetPhysicalDeviceSurfaceFormats2KHR vkGetPhysicalDeviceSurfaceFormatsKHR
    vkGetPhysicalDeviceSurfacePresentModesKHR vkGetPhysicalDeviceSurfaceSupportKHR
    vkGetPhysicalDeviceToolProperties vkGetPhysicalDeviceWaylandPresentationSupportKHR
    vkGetPhysicalDeviceXcbPresentationSupportKHR vkGetPhysicalDeviceXlibPresentationSupportKHR
    vkGetPipelineCacheData vkGetPrivateData vkGetQueryPoolResults vkGetRenderAreaGranularity
    vkGetSemaphoreCounterValue vkGetSwapchainImagesKHR vkInvalidateMappedMemoryRanges vkMapMemory
    vkMergePipelineCaches vkQueueBindSparse vkQueuePresentKHR vkQueueSubmit vkQueueSubmit2
    vkQueueWaitIdle vkResetCommandBuffer vkResetCommandPool vkResetDescriptorPool vkResetEvent
    vkResetFences vkResetQueryPool vkSetEvent vkSetPrivateData vkSignalSemaphore vkTrimCommandPool
    vkUnmapMemory vkUpdateDescriptorSetWithTemplate vkUpdateDescriptorSets vkWaitForFences
    vkWaitSemaphores
}
