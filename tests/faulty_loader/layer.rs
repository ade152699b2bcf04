//! Puts one layer above the faults and the display, where a real driver's faults and display would
//! leave it. That is the layer of `inflight attach`, or the one that `FAULTY_LOADER_LAYER` names.

use crate::{Hook, below_layer, get_device_proc_addr, hooks};
use ash::vk;
use inflight_layer::Negotiation;
use inflight_layer::protocol::{OPTIONS_VARIABLE, Options};
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::LazyLock;

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
struct Link(
    *const Link,
    vk::PFN_vkGetInstanceProcAddr,
    Option<vk::PFN_vkGetDeviceProcAddr>,
);

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`: a type, a chain, a kind and its value.
#[repr(C)]
struct LoaderInfo(vk::StructureType, *const c_void, u32, [*const c_void; 2]);

const LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

/// The layer's `vkGetInstanceProcAddr`.
static LAYER: LazyLock<Option<vk::PFN_vkGetInstanceProcAddr>> = LazyLock::new(|| {
    let (path, symbol) = match std::env::var("FAULTY_LOADER_LAYER") {
        Ok(named) => {
            let (path, symbol) = named
                .rsplit_once(':')
                .expect("LIBRARY:ITS_vkGetInstanceProcAddr");
            (path.into(), Some(CString::new(symbol).expect("a name")))
        }
        Err(_) => (attached_library()?, None),
    };
    let path = CString::new(path).expect("a path");
    // SAFETY: the library is a layer, and each symbol has the type that the loader's interface gives it.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        if let Some(symbol) = symbol {
            return std::mem::transmute::<*mut c_void, Option<vk::PFN_vkGetInstanceProcAddr>>(
                libc::dlsym(library, symbol.as_ptr()),
            );
        }
        let negotiate = libc::dlsym(library, c"vkNegotiateLoaderLayerInterfaceVersion".as_ptr());
        let negotiate: unsafe extern "system" fn(*mut Negotiation) -> vk::Result =
            std::mem::transmute(negotiate);
        let mut offer = Negotiation {
            version: 2,
            ..std::mem::zeroed()
        };
        assert_eq!(negotiate(&mut offer), vk::Result::SUCCESS);
        offer.get_instance_proc_addr
    }
});

fn attached_library() -> Option<String> {
    let options: Options = serde_json::from_str(&std::env::var(OPTIONS_VARIABLE).ok()?).ok()?;
    let manifest = options
        .socket
        .with_file_name("vulkan/implicit_layer.d/inflight.json");
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(manifest).ok()?).ok()?;
    Some(manifest["layer"]["library_path"].as_str()?.into())
}

/// Or else it would also be below the faults.
pub unsafe fn keep_from_real_loader() {
    if std::env::var_os(OPTIONS_VARIABLE).is_some() {
        std::env::set_var("INFLIGHT_ATTACH_DISABLE", "1");
    }
}

pub unsafe fn hook(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let layer = (*LAYER)?;
    let own = hooks!(CStr::from_ptr(name).to_str().unwrap_or_default(),
        PFN_vkGetInstanceProcAddr: crate::vkGetInstanceProcAddr,
        PFN_vkCreateInstance: create_instance,
        PFN_vkCreateDevice: create_device,
    );
    own.map_or_else(
        || layer(instance, name),
        |own| std::mem::transmute::<Hook, vk::PFN_vkVoidFunction>(own),
    )
}

unsafe fn of_layer<F: Copy>(name: &CStr) -> F {
    let found = LAYER.and_then(|layer| layer(vk::Instance::null(), name.as_ptr()));
    std::mem::transmute_copy(&found.expect("every layer has this function"))
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Instance,
) -> vk::Result {
    let (link, mut info) = (Link(std::ptr::null(), below_layer, None), *info);
    let s_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
    let mut link_info = LoaderInfo(
        s_type,
        info.p_next,
        LINK_INFO,
        [(&raw const link).cast(); 2],
    );
    info.p_next = (&raw mut link_info).cast();
    of_layer::<vk::PFN_vkCreateInstance>(c"vkCreateInstance")(&info, allocator, made)
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Device,
) -> vk::Result {
    /// The real loader has seen to it.
    extern "system" fn set_loader_data(_: vk::Device, _: *mut c_void) -> vk::Result {
        vk::Result::SUCCESS
    }
    let (link, mut info) = (
        Link(std::ptr::null(), below_layer, Some(get_device_proc_addr)),
        *info,
    );
    let s_type = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
    let callback = LoaderInfo(
        s_type,
        info.p_next,
        LOADER_DATA_CALLBACK,
        [set_loader_data as *const c_void; 2],
    );
    let mut link_info = LoaderInfo(
        s_type,
        (&raw const callback).cast(),
        LINK_INFO,
        [(&raw const link).cast(); 2],
    );
    info.p_next = (&raw mut link_info).cast();
    of_layer::<vk::PFN_vkCreateDevice>(c"vkCreateDevice")(physical, &info, allocator, made)
}
