//! Reads `pNext` chains, and changes them by copying, since the program's own are never written.

use crate::loader::LoaderInfo;
use ash::vk::{self, BaseInStructure, StructureType, TaggedStructure};
use inflight_vulkan::extensions;
use std::ffi::{CStr, c_char, c_void};

/// One of Vulkan's arrays, whose pointer may be null.
///
/// # Safety
/// It has `count` items, and outlives the result.
pub unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    match first.is_null() || count == 0 {
        true => &[],
        // SAFETY: the caller's promise.
        false => unsafe { std::slice::from_raw_parts(first, count as usize) },
    }
}

/// # Safety
/// As for [`items`], and each is a string.
pub unsafe fn names<'a>(
    first: *const *const c_char,
    count: u32,
) -> impl Iterator<Item = &'a CStr> + Clone {
    // SAFETY: the caller's promise.
    unsafe { items(first, count).iter().map(|&name| CStr::from_ptr(name)) }
}

/// # Safety
/// `head` is null or a valid chain, which outlives the result. So for the other functions.
pub unsafe fn links<'a>(head: *const c_void) -> impl Iterator<Item = *const BaseInStructure<'a>> {
    let present = |link: *const BaseInStructure<'a>| Some(link).filter(|link| !link.is_null());
    std::iter::successors(present(head.cast()), move |&link| {
        // SAFETY: the caller's promise.
        present(unsafe { (*link).p_next })
    })
}

pub unsafe fn find<'a, T: TaggedStructure>(head: *const c_void) -> Option<&'a T> {
    // SAFETY: the caller's promise, and a structure's type says what it is.
    unsafe {
        let found = links(head).find(|&link| (*link).s_type == T::STRUCTURE_TYPE)?;
        Some(&*found.cast())
    }
}

/// Holds the copies that changed chains are made of.
#[derive(Default)]
pub struct Copies(Vec<Vec<u64>>);

impl Copies {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The chain without its structure of `s_type`. `None` if one of unknown size comes before that.
    pub unsafe fn without(
        &mut self,
        head: *const c_void,
        s_type: StructureType,
    ) -> Option<*const c_void> {
        // SAFETY: the caller's promise. Each copy is as long as its original, and aligned for any.
        unsafe {
            let Some(removed) = links(head).find(|&link| (*link).s_type == s_type) else {
                return Some(head);
            };
            let before: Vec<_> = links(head).take_while(|&link| link != removed).collect();
            let mut rest = (*removed).p_next;
            for &link in before.iter().rev() {
                let size = size_of_structure((*link).s_type)?;
                let copy = self.0.push_mut(vec![0; size.div_ceil(size_of::<u64>())]);
                let copy = copy.as_mut_ptr().cast::<BaseInStructure>();
                copy.cast::<u8>()
                    .copy_from_nonoverlapping(link.cast(), size);
                (*copy).p_next = rest;
                rest = copy;
            }
            Some(rest.cast())
        }
    }
}

/// The structures that usually stand before those which the layer replaces or removes.
fn size_of_structure(s_type: StructureType) -> Option<usize> {
    macro_rules! sizes {
        ($($module:ident: $($name:ident)*;)*) => {
            [$($(($module::$name::STRUCTURE_TYPE, size_of::<$module::$name>()),)*)*]
        };
    }
    let known = sizes! {
        vk: PhysicalDeviceFeatures2 PhysicalDeviceVulkan11Features PhysicalDeviceVulkan12Features
            PhysicalDeviceVulkan13Features PhysicalDeviceTimelineSemaphoreFeatures
            PhysicalDeviceHostQueryResetFeatures PhysicalDeviceSwapchainMaintenance1FeaturesEXT
            PhysicalDevicePresentIdFeaturesKHR PhysicalDevicePresentWaitFeaturesKHR
            PhysicalDeviceFrameBoundaryFeaturesEXT TimelineSemaphoreSubmitInfo ProtectedSubmitInfo
            DeviceGroupSubmitInfo PresentIdKHR PresentRegionsKHR SwapchainPresentFenceInfoEXT
            SwapchainPresentModeInfoEXT PresentTimesInfoGOOGLE;
        extensions: PhysicalDevicePresentId2FeaturesKHR PhysicalDevicePresentWait2FeaturesKHR
            PhysicalDevicePresentTimingFeaturesEXT PresentId2KHR;
    };
    let loader = (
        StructureType::LOADER_DEVICE_CREATE_INFO,
        size_of::<LoaderInfo>(),
    );
    let mut all = known.into_iter().chain([loader]);
    Some(all.find(|&(own, _)| own == s_type)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_structure_is_removed_from_a_copy_unless_an_unknown_one_comes_first() {
        let mut last = vk::PhysicalDeviceSubgroupSizeControlFeatures::default();
        let mut middle = vk::PhysicalDeviceVulkan12Features::default();
        let mut first = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true);
        let info = vk::DeviceCreateInfo::default()
            .push_next(&mut last)
            .push_next(&mut middle)
            .push_next(&mut first);
        let (mut copies, removed) = (
            Copies::default(),
            StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        );
        // SAFETY: the chains live to the end of the test.
        unsafe {
            let changed = copies
                .without(info.p_next, removed)
                .expect("the first is known");
            assert_eq!((links(changed).count(), links(info.p_next).count()), (2, 3));
            let copy = find::<vk::PhysicalDeviceVulkan13Features>(changed);
            assert_eq!(copy.map(|copy| copy.synchronization2), Some(vk::TRUE));

            let mut unknown = vk::PhysicalDeviceMultiviewFeatures::default();
            assert_eq!(
                copies.without(info.push_next(&mut unknown).p_next, removed),
                None
            );
        }
    }
}
