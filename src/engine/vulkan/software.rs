//! Lets a software driver's "GPU" threads run beside the frame thread instead of in its place.

/// Tells lavapipe to use one thread fewer than there are cores, unless the user has chosen.
///
/// Call it first in `main`: it does nothing once there is a second thread.
pub fn leave_a_core_free() {
    if let (None, Ok(cores)) = (
        std::env::var_os("LP_NUM_THREADS"),
        std::thread::available_parallelism(),
    ) && may_change_environment()
    {
        // SAFETY: no other thread can be reading the environment, as has just been checked.
        unsafe { std::env::set_var("LP_NUM_THREADS", (cores.get() - 1).max(1).to_string()) }
    }
}

/// It is always safe on Windows. Elsewhere it needs a single thread, and only Linux can confirm that.
fn may_change_environment() -> bool {
    cfg!(windows) || std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1)
}

/// Which side of the split a thread is on.
#[derive(Clone, Copy)]
pub enum Role {
    Frame,
    Driver,
}

pub use split::CoreSplit;

#[cfg(target_os = "linux")]
mod split {
    use super::Role;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    /// One core for the frame thread and the rest for the driver. Left alone, the scheduler often
    /// wakes the driver's threads on the core of the thread that submitted.
    pub struct CoreSplit {
        frame: CpuSet,
        driver: CpuSet,
    }

    impl CoreSplit {
        /// `None` with only one core.
        pub fn new() -> Option<Self> {
            let (mut frame, mut driver) = (CpuSet::new(), sched_getaffinity(None).ok()?);
            // The present core rather than a fixed one, so that two programs can spread out.
            let core = Some(sched_getcpu()).filter(|&core| core < CpuSet::MAX_CPU)?;
            frame.set(core);
            driver.unset(core);
            (driver.count() > 0).then_some(Self { frame, driver })
        }

        /// Runs `work` on the role's cores. Threads that it starts stay there.
        pub fn run_as<R>(&self, role: Role, work: impl FnOnce() -> R) -> R {
            let cores = match role {
                Role::Frame => &self.frame,
                Role::Driver => &self.driver,
            };
            // A refusal only costs overlap, and the measurements then show that.
            let before = sched_getaffinity(None)
                .and_then(|before| sched_setaffinity(None, cores).map(|()| before));
            let result = work();
            let _ = before.and_then(|before| sched_setaffinity(None, &before));
            result
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod split {
    pub enum CoreSplit {}

    impl CoreSplit {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn run_as<R>(&self, _: super::Role, _: impl FnOnce() -> R) -> R {
            match *self {}
        }
    }
}
