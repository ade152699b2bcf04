//! An X server or a Wayland compositor of the test's own.

use super::{Running, eventually, scratch};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::Command;

pub struct Xvfb {
    pub server: Running,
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

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        vec![("DISPLAY", self.display.clone().into())]
    }

    /// Gives the keyboard to the window whose title or class matches, once there is one. Returns its id.
    pub fn focus(&self, pattern: &str) -> String {
        let search = format!("search --onlyvisible --name --class {pattern}");
        let window = eventually("the window", || self.try_xdotool(&search));
        self.xdotool(&format!("windowfocus --sync {window}"));
        window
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
        if self.server.0.try_wait().is_ok_and(|ended| ended.is_none()) {
            self.server.signal("CONT");
            self.server.signal("TERM");
        }
        let _ = self.server.0.wait();
    }
}

pub struct Weston {
    pub server: Running,
    folder: tempfile::TempDir,
}

impl Weston {
    /// It has no keyboard, and without one this shell never shows a window.
    pub fn hiding() -> Self {
        Self::start("headless", "kiosk", Vec::new())
    }

    /// It has no keyboard and its output has a fixed size.
    pub fn headless() -> Self {
        Self::start("headless", "desktop", Vec::new())
    }

    /// Its output is a window of `x`, and takes its keys and its size from there. A window
    /// fills it.
    pub fn within(x: &Xvfb) -> Self {
        Self::start("x11", "kiosk", x.variables())
    }

    fn start(backend: &str, shell: &str, variables: Vec<(&str, OsString)>) -> Self {
        let folder = scratch();
        let arguments = format!(
            "--backend={backend}-backend.so --use-pixman --shell={shell}-shell.so --no-config \
             --socket=socket --log=log --idle-time=0 --width=320 --height=200"
        );
        let server = Running::start(
            Command::new("weston")
                .args(arguments.split(' '))
                .envs(variables)
                .env("XDG_RUNTIME_DIR", folder.path())
                .current_dir(folder.path()),
        );
        eventually("Weston's socket", || {
            folder.path().join("socket").exists().then_some(())
        });
        Self { server, folder }
    }

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        wayland_variables(&self.folder)
    }
}

/// GNOME's compositor, with a virtual monitor. Unlike the others it has a real vsync.
pub struct Mutter {
    session: Running,
    folder: tempfile::TempDir,
}

impl Mutter {
    pub fn start(hz: u32) -> Self {
        let folder = scratch();
        let arguments = format!(
            "dbus-run-session mutter --headless --wayland --no-x11 --virtual-monitor 640x480@{hz} \
             --wayland-display socket"
        );
        let mut command = Command::new("setsid");
        command
            .args(arguments.split(' '))
            .envs(["XDG_RUNTIME_DIR", "HOME"].map(|name| (name, folder.path())))
            .env_remove("DISPLAY")
            .stderr(std::process::Stdio::null());
        let session = Running::start(&mut command);
        eventually("Mutter's socket", || {
            folder.path().join("socket").exists().then_some(())
        });
        Self { session, folder }
    }

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        wayland_variables(&self.folder)
    }
}

impl Drop for Mutter {
    fn drop(&mut self) {
        // The whole group, which has the bus in it too.
        let kill = format!("kill -KILL -{}", self.session.0.id());
        let _ = Command::new("sh").args(["-c", &kill]).status();
    }
}

fn wayland_variables(folder: &tempfile::TempDir) -> Vec<(&'static str, OsString)> {
    vec![
        ("XDG_RUNTIME_DIR", folder.path().into()),
        ("WAYLAND_DISPLAY", "socket".into()),
    ]
}
