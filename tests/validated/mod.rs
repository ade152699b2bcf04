//! Runs a program that knows nothing of validation under the layer, as the loader allows.
#![allow(dead_code, reason = "each test file uses its own part")]

use crate::common::{Running, eventually};
use std::process::Command;
use tempfile::NamedTempFile;

pub struct Validated {
    running: Running,
    log: NamedTempFile,
}

impl Validated {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().expect("a temporary file");
        let handle = || log.as_file().try_clone().expect("a second handle");
        command
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
            .env(
                "VK_LAYER_ENABLES",
                "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
            )
            .env("VK_LOADER_DEBUG", "layer")
            .stdout(handle())
            .stderr(handle());
        let child = command.spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self {
            running: Running(child),
            log,
        }
    }

    /// All that it has printed so far, less the loader's lines.
    pub fn output(&self) -> String {
        let log = self.log();
        let own = log.lines().filter(|line| !line.contains("LAYER:"));
        own.collect::<Vec<_>>().join("\n")
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).expect("its output is text")
    }

    /// Waits for it to succeed, with the layer loaded and silent. Returns its output.
    pub fn finish(mut self) -> String {
        let status = eventually("the program to end", || {
            self.running.0.try_wait().expect("it can be waited for")
        });
        let output = self.output();
        assert!(
            status.success() && !output.contains("Validation Error"),
            "{status}: {output}"
        );
        let loaded = "Insert instance layer \"VK_LAYER_KHRONOS_validation\"";
        assert!(
            self.log().contains(loaded),
            "the validation layer is missing"
        );
        output
    }
}
