//! The loader's interface to layers, which ash lacks, and the state that is kept for each of its objects.

use crate::chain;
use crate::offered::Offered;
use crate::protocol::Options;
use ash::vk::{self, Handle};
use serde_json::{Value, json};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

pub const INTERFACE_VERSION: u32 = 2;
/// `VkLayerFunction`.
const LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

/// Makes a dispatchable object that a layer has got for itself known to the loader.
pub type SetLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Negotiation {
    pub s_type: u32,
    pub p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
pub struct Link {
    next: *mut Link,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// In an instance's link, another function stands here.
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// `VkLayerDeviceCreateInfo`, and the first fields of `VkLayerInstanceCreateInfo`.
#[repr(C)]
pub struct LoaderInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    value: *mut c_void,
}

/// The loader's structures in a create info's chain. Unlike the program's, they may be written.
pub struct LoaderChain {
    link_info: *mut LoaderInfo,
    link: *mut Link,
    pub set_loader_data: Option<SetLoaderData>,
}

impl LoaderChain {
    /// # Safety
    /// `head` is the `pNext` of a create info from the loader, and the value is used only during that call.
    pub unsafe fn find(head: *const c_void, s_type: vk::StructureType) -> Option<Self> {
        // SAFETY: the caller's promise, and `function` says what `value` is.
        unsafe {
            let find = |function| {
                let own = chain::links(head).filter(|&link| (*link).s_type == s_type);
                own.map(|link| link.cast::<LoaderInfo>().cast_mut())
                    .find(|&info| (*info).function == function)
            };
            let link_info = find(LINK_INFO)?;
            Some(Self {
                link_info,
                link: Some((*link_info).value.cast::<Link>()).filter(|link| !link.is_null())?,
                set_loader_data: find(LOADER_DATA_CALLBACK).and_then(|info| {
                    std::mem::transmute::<*mut c_void, Option<SetLoaderData>>((*info).value)
                }),
            })
        }
    }

    /// The functions of what lies below this layer.
    pub fn below(&self) -> &Link {
        // SAFETY: promised to `find`.
        unsafe { &*self.link }
    }

    /// Points the chain at the next layer's link. Each layer moves it on, so this comes before each try.
    pub fn advance(&self) {
        // SAFETY: promised to `find`.
        unsafe { (*self.link_info).value = self.below().next.cast() }
    }
}

/// What the loader has put where a new instance or device is to go. Its end of the chain reads that,
/// and a try that fails may have overwritten it.
#[derive(Clone, Copy)]
pub struct Seed<H: Copy>(*mut MaybeUninit<H>, MaybeUninit<H>);

impl<H: Copy> Seed<H> {
    /// # Safety
    /// `made` can be read and written for as long as the value is used.
    pub unsafe fn of(made: *mut H) -> Self {
        // SAFETY: the caller's promise.
        Self(made.cast(), unsafe { *made.cast() })
    }

    pub fn restore(self) {
        // SAFETY: promised to `of`.
        unsafe { *self.0 = self.1 }
    }
}

/// State by dispatch pointer, which an instance shares with its physical devices, and a device with
/// its queues.
pub struct Registry<T>(RwLock<Vec<(usize, Arc<T>)>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    /// # Safety
    /// `handle` is a live dispatchable object, or null. So for the other functions.
    pub unsafe fn get(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let (_, value) = entries.iter().find(|(own, _)| *own == key)?;
        Some(value.clone())
    }

    pub unsafe fn insert(&self, handle: impl Handle, value: T) {
        // SAFETY: the caller's promise.
        if let Some(key) = unsafe { key(handle) } {
            let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
            entries.insert(0, (key, Arc::new(value)));
        }
    }

    pub unsafe fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let index = entries.iter().position(|(own, _)| *own == key)?;
        Some(entries.remove(index).1)
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().map(|(_, value)| value.clone()).collect()
    }
}

unsafe fn key(handle: impl Handle) -> Option<usize> {
    // SAFETY: a dispatchable object begins with the loader's pointer.
    unsafe { (handle.as_raw() as *const usize).as_ref().copied() }
}

/// The manifest of an implicit layer. It is on wherever the loader finds it, so it belongs in a
/// folder that only the command's children search.
pub fn manifest(library: &Path, options: &Options) -> Value {
    json!({
        "file_format_version": "1.2.1",
        "layer": {
            "name": "VK_LAYER_INFLIGHT_attach",
            "type": "GLOBAL",
            "library_path": library.to_string_lossy(),
            "library_arch": usize::BITS.to_string(),
            // Unknown functions pass through. A lower version than a program's would make the loader warn.
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "inflight attach: frame times, a HUD and a pacer",
            "device_extensions": Offered::under(options).map(Offered::manifest_entry).collect::<Vec<_>>(),
            "disable_environment": { "INFLIGHT_ATTACH_DISABLE": "1" },
        }
    })
}
