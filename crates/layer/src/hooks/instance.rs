//! Instances, and the features of the extensions that the layer offers.

use crate::below::Instance;
use crate::chain::{self, names};
use crate::device::{DEVICES, INSTANCES};
use crate::loader::{LoaderChain, Seed};
use crate::offered::{Offered, OneFeature};
use crate::{guard, outlet};
use ash::{ext, khr, vk};
use inflight_vulkan::lock;
use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex};

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Instance,
) -> vk::Result {
    let info = &*info;
    let Some(loader) =
        LoaderChain::find(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let get_instance_proc_addr = loader.below().get_instance_proc_addr;
    let Some(create) = get_instance_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr())
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let seed = Seed::of(made);
    let create = |info: &vk::InstanceCreateInfo| {
        seed.restore();
        loader.advance();
        std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create)(
            info, allocator, made,
        )
    };

    let asked = info
        .p_application_info
        .as_ref()
        .map_or(0, |application| application.api_version);
    let api_version = asked.max(vk::API_VERSION_1_0);
    let own: Vec<_> = names(
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    )
    .collect();
    let useful = [
        (
            khr::get_physical_device_properties2::NAME,
            api_version < vk::API_VERSION_1_1,
        ),
        (
            khr::get_surface_capabilities2::NAME,
            own.contains(&khr::surface::NAME),
        ),
    ];
    let is_watched = guard::options()
        .and_then(|options| guard::attempt(|| outlet::greet(options)))
        .is_some();
    let added = useful
        .into_iter()
        .filter(|(name, is_useful)| is_watched && *is_useful && !own.contains(name));
    let mut enabled: Vec<_> = own
        .iter()
        .copied()
        .chain(added.map(|(name, _)| name))
        .collect();
    let pointers: Vec<_> = enabled.iter().map(|name| name.as_ptr()).collect();
    let mut result = create(&info.enabled_extension_names(&pointers));
    if result != vk::Result::SUCCESS && enabled != own {
        (result, enabled) = (create(info), own);
    }
    if result == vk::Result::SUCCESS {
        let mut functions = HashMap::new();
        let mut find = |name: &CStr| {
            let found = get_instance_proc_addr(*made, name.as_ptr());
            functions.insert(name.to_owned(), found);
            found.map_or(std::ptr::null(), |function| function as *const _)
        };
        let raw = ash::Instance::load_with(&mut find, *made);
        khr::get_physical_device_properties2::InstanceFn::load(&mut find);
        khr::get_surface_capabilities2::InstanceFn::load(&mut find);
        khr::surface::InstanceFn::load(&mut find);
        khr::wayland_surface::InstanceFn::load(&mut find);
        ext::calibrated_timestamps::InstanceFn::load(&mut find);
        let below = ash::StaticFn {
            get_instance_proc_addr: proc_addr_below,
        };
        let (v1_0, v1_1) = (
            ash::EntryFnV1_0::load(|_| std::ptr::null()),
            ash::EntryFnV1_1::load(|_| std::ptr::null()),
        );
        let instance = Instance {
            raw,
            functions,
            get_proc_addr: get_instance_proc_addr,
            entry: ash::Entry::from_parts_1_1(below, v1_0, v1_1),
            api_version,
            extensions: useful
                .map(|(name, _)| name)
                .into_iter()
                .filter(|name| enabled.contains(name))
                .collect(),
            feedback: Mutex::default(),
        };
        INSTANCES.insert(*made, instance);
    }
    result
}

/// What lies below, for the layer's own use. Once the instance has been made, the loader's end of the
/// chain answers with the chain's top, so the answers from before that are kept.
unsafe extern "system" fn proc_addr_below(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let instance = INSTANCES.get(handle)?;
    let kept = instance.functions.get(CStr::from_ptr(name));
    kept.copied()
        .unwrap_or_else(|| (instance.get_proc_addr)(handle, name))
}

pub unsafe extern "system" fn destroy(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    if let Some(known) = INSTANCES.remove(instance) {
        // The loader is about to unload the driver, even if the program has left a device behind.
        for device in DEVICES.all() {
            if Arc::ptr_eq(&device.below.instance, &known) {
                device.finish();
            }
        }
        // The connections of surfaces that were never destroyed may be gone already.
        guard::even_if_off(|| {
            Ok(std::mem::ManuallyDrop::new(std::mem::take(&mut *lock(
                &known.feedback,
            ))))
        });
        (known.raw.fp_v1_0().destroy_instance)(instance, allocator);
    }
}

pub unsafe extern "system" fn get_features<const IS_KHR: bool>(
    physical_device: vk::PhysicalDevice,
    features: *mut vk::PhysicalDeviceFeatures2,
) {
    let Some(instance) = INSTANCES.get(physical_device) else {
        return;
    };
    let get = match IS_KHR {
        true => {
            (khr::get_physical_device_properties2::Instance::new(&instance.entry, &instance.raw)
                .fp())
            .get_physical_device_features2_khr
        }
        false => instance.raw.fp_v1_1().get_physical_device_features2,
    };
    get(physical_device, features);
    for link in chain::links((*features).p_next) {
        if Offered::all().any(|own| own.feature() == (*link).s_type) {
            (*link.cast::<OneFeature>().cast_mut()).is_supported = vk::TRUE;
        }
    }
}
