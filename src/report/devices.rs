//! What each device can and cannot do.

use super::Origin;
use crate::engine::vulkan::{Adapter, Extension};
use crate::timing::Queue;
use ash::vk;
use serde_json::{Value, json};

fn version(adapter: &Adapter) -> String {
    let version = adapter.api_version;
    format!(
        "{}.{}.{}",
        vk::api_version_major(version),
        vk::api_version_minor(version),
        vk::api_version_patch(version)
    )
}

/// Each ability: its name, whether the device has it, and what is lost if not.
fn abilities(adapter: &Adapter) -> Vec<(&'static str, Option<bool>, &'static str)> {
    let mut abilities = vec![
        ("window", adapter.presents, "headless runs only"),
        (
            "timestamps",
            Some(adapter.timestamps),
            "every GPU time is n/a",
        ),
        (
            "compute queue",
            Some(adapter.has_own(Queue::Compute)),
            "async-compute ties with timeline",
        ),
        (
            "transfer queue",
            Some(adapter.has_own(Queue::Upload)),
            "stream's copies take turns with its compute",
        ),
    ];
    abilities.extend(Extension::ALL.map(|extension| {
        let is_known = extension != Extension::WpPresentation || adapter.presents.is_some();
        (
            extension.name(),
            is_known.then(|| adapter.has(extension)),
            extension.loss(),
        )
    }));
    abilities
}

/// `default` is the index of the device that a run would use.
pub fn json(adapters: &[Adapter], default: Option<usize>) -> Value {
    let one = |adapter: &Adapter| {
        let has: serde_json::Map<_, _> = abilities(adapter)
            .into_iter()
            .map(|(name, has, _)| (name.into(), json!(has)))
            .collect();
        json!({
            "index": adapter.index,
            "device": adapter.name,
            "device_type": adapter.kind_name(),
            "driver": adapter.driver,
            "software": adapter.is_software(),
            "vulkan": version(adapter),
            "queues": adapter.queue_count,
            "default": default == Some(adapter.index),
            "flaw": adapter.flaw(),
            "display_time_source": adapter.display_time_source.map(|source| source.name()),
            "has": has,
        })
    };
    adapters.iter().map(one).collect()
}

pub fn text(adapters: &[Adapter], default: Option<usize>) -> String {
    let one = |adapter: &Adapter| {
        let chosen = if default == Some(adapter.index) {
            "; the default"
        } else {
            ""
        };
        let mut lines = vec![
            format!("{}: {}", adapter.index, Origin::of(adapter)),
            format!(
                "Vulkan {}; queues: {}{chosen}",
                version(adapter),
                adapter.queue_count
            ),
        ];
        lines.extend(adapter.flaw().map(|flaw| format!("It {flaw}")));
        if adapter.presents == Some(true) {
            let source = adapter.display_time_source;
            lines.push(source.map_or("Display times: n/a".into(), |source| {
                format!("Display times: from {}", source.name())
            }));
        }
        lines.extend(
            abilities(adapter)
                .into_iter()
                .map(|(name, has, loss)| match has {
                    Some(true) => format!("{name:<31}yes"),
                    Some(false) => format!("{name:<31}no: {loss}"),
                    None => format!("{name:<31}n/a: there is no display to ask"),
                }),
        );
        lines.join("\n   ")
    };
    adapters.iter().map(one).collect::<Vec<_>>().join("\n\n")
}
