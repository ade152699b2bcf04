//! What the process and its threads use. Where the system does not say, it is `None`.

use std::time::Duration;

/// What the calling thread has used so far.
#[derive(Clone, Copy)]
pub struct ThreadUsage {
    pub cpu: Duration,
    /// How often it gave its core up, and how often the system took it away.
    pub switches: [u64; 2],
}

impl ThreadUsage {
    #[cfg(target_os = "linux")]
    pub fn now() -> Option<Self> {
        // SAFETY: all zeros are valid for both structures, and each call writes only its own.
        let (clock, usage) = unsafe {
            let (mut clock, mut usage): (libc::timespec, libc::rusage) = std::mem::zeroed();
            // The times in `rusage` move only with the scheduler's tick.
            let answered = libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut clock) == 0
                && libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0;
            answered.then_some((clock, usage))?
        };
        Some(Self {
            cpu: Duration::new(clock.tv_sec as u64, clock.tv_nsec as u32),
            switches: [usage.ru_nvcsw as u64, usage.ru_nivcsw as u64],
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn now() -> Option<Self> {
        None
    }
}

/// The process's memory that is in RAM.
pub fn resident_bytes() -> Option<u64> {
    bytes_in("/proc/self/status", "VmRSS:")
}

/// The RAM that the system can give without swapping.
pub fn available_bytes() -> Option<u64> {
    bytes_in("/proc/meminfo", "MemAvailable:")
}

fn bytes_in(file: &str, name: &str) -> Option<u64> {
    let text = std::fs::read_to_string(file).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(line.strip_suffix("kB")?.trim().parse::<u64>().ok()? << 10)
}
