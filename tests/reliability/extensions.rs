//! The driver lacks something optional, or there is no driver.

use crate::common::display::Xvfb;
use crate::common::faults::Faulty;
use crate::common::{Stack, assert_fails, json_of, scratch};
use crate::{for_each, short_run};

const EVERYTHING: &str =
    "hardware queues display=500 times=present-timing,google,present-wait2,present-wait";

fn devices(plan: &str, options: &str, x: &Xvfb) -> std::process::Output {
    let faulty = Faulty::new(plan);
    let mut command = faulty.command(Stack::Newer, &format!("devices {options}"));
    command.envs(x.variables()).output().expect("it starts")
}

#[test]
fn each_optional_extension_can_be_missing_and_devices_says_what_is_lost() {
    if crate::common::lacks_newer_tools() {
        return;
    }
    let x = Xvfb::start();
    let has = json_of(&devices(EVERYTHING, "--json", &x))[0]["has"].take();
    let has = has.as_object().expect("abilities by name");
    let names: Vec<_> = has.keys().filter(|name| name.starts_with("VK_")).collect();
    assert!(names.len() > 3 && names.iter().all(|&name| has[name] == true));
    let all = names.iter().map(|name| name.as_str()).collect::<Vec<_>>();
    let mut cases: Vec<_> = all.iter().map(|&name| (name.into(), name)).collect();
    cases.extend([
        (all.join(","), all[0]),
        (
            "VK_EXT_surface_maintenance1".into(),
            "VK_EXT_swapchain_maintenance1",
        ),
        ("VK_KHR_present_id".into(), "VK_KHR_present_wait"),
        ("VK_KHR_present_id2".into(), "VK_EXT_present_timing"),
    ]);
    for_each(cases, |(missing, lost): (String, &str)| {
        let plan = format!("{EVERYTHING} without={missing}");
        let text = String::from_utf8(devices(&plan, "", &x).stdout).expect("text");
        let line = (text.lines()).find(|line| line.split_whitespace().next() == Some(lost));
        let loss = line.and_then(|line| line.split_once("no: "));
        assert!(loss.is_some_and(|(_, loss)| loss.len() > 10), "{text}");
        short_run(Stack::Newer, &plan, None, Some(&x)).assert_recovered();
    });
}

#[test]
fn a_driver_that_cannot_present_says_to_go_headless() {
    let x = Xvfb::start();
    for missing in ["VK_KHR_swapchain", "VK_KHR_xlib_surface"] {
        let faulty = Faulty::new(&format!("without={missing}"));
        let mut command = faulty.command(Stack::System, "run");
        assert_fails(command.envs(x.variables()), 1, "--headless");
    }
}

#[test]
fn without_a_loader_it_says_what_to_install() -> std::io::Result<()> {
    let folder = scratch();
    std::fs::write(folder.path().join("libvulkan.so.1"), "")?;
    for arguments in ["", "devices", "compare", "run --headless", "study all"] {
        let mut command = Stack::System.inflight(arguments);
        let message = "no Vulkan loader was found. Install libvulkan1";
        assert_fails(command.env("LD_LIBRARY_PATH", folder.path()), 1, message);
    }
    Ok(())
}
