//! An X server of the test's own.

use super::Running;
use std::io::{BufRead, BufReader};
use std::process::Command;

pub struct Xvfb {
    server: Running,
    pub display: String,
}

impl Xvfb {
    pub fn start() -> Self {
        let arguments = "-displayfd 1 -screen 0 1400x900x24 -nolisten tcp -noreset";
        let mut server = Running::start(Command::new("Xvfb").args(arguments.split(' ')));
        let mut number = String::new();
        let output = server.0.stdout.as_mut().expect("its output is piped");
        BufReader::new(output)
            .read_line(&mut number)
            .expect("Xvfb names its display");
        Self {
            server,
            display: format!(":{}", number.trim()),
        }
    }

    /// What xdotool prints, if it succeeds.
    pub fn try_xdotool(&self, arguments: &str) -> Option<String> {
        let output = Command::new("xdotool")
            .args(arguments.split(' '))
            .env("DISPLAY", &self.display)
            .output();
        let output = output.expect("xdotool is installed");
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }

    pub fn xdotool(&self, arguments: &str) {
        assert!(
            self.try_xdotool(arguments).is_some(),
            "xdotool {arguments} failed"
        );
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        // Killed outright, it would leave its socket behind.
        self.server.signal("TERM");
        let _ = self.server.0.wait();
    }
}
