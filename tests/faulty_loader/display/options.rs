//! The display's words of the plan. A value that is not known panics, as a word does.

use crate::state::{number, quirk};
use ash::vk;
use inflight_vulkan::extensions as ext;

fn meaning<T: Copy>(value: &str, known: &[(&str, T)]) -> T {
    let found = known.iter().find(|(name, _)| *name == value);
    found.unwrap_or_else(|| panic!("{value} is not known")).1
}

/// The first is the default.
fn one_of<T: Copy>(word: &str, known: &[(&str, T)]) -> T {
    quirk(word).map_or(known[0].1, |value| meaning(&value, known))
}

/// All are the default.
fn some_of<T: Copy>(word: &str, known: &[(&str, T)]) -> Vec<T> {
    match quirk(word) {
        Some(list) => list.split(',').map(|one| meaning(one, known)).collect(),
        None => known.iter().map(|known| known.1).collect(),
    }
}

fn period_of(hz: f64) -> u64 {
    assert!(hz >= 1.0, "{hz} is not a refresh rate");
    (1e9 / hz).round() as u64
}

pub fn period() -> u64 {
    period_of(number("display").expect("every plan of a run names its display"))
}

/// How long before a refresh the compositor takes its frame.
pub fn lead() -> u64 {
    (number("lead").unwrap_or(0.0) * 1e6) as u64
}

/// How many refreshes are dropped, and the step from one to the next.
pub fn drops() -> (u64, u64) {
    let value = quirk("drop").unwrap_or("0".into());
    let (count, step) = value.split_once('/').unwrap_or((&value, "1"));
    let whole = |text: &str| text.parse().expect("a whole number");
    (whole(count), whole(step))
}

/// Where FIFO waits for a free image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Acquire,
    Present,
    Submit,
    Gpu,
}

pub fn block() -> Block {
    let known = [
        ("acquire", Block::Acquire),
        ("present", Block::Present),
        ("submit", Block::Submit),
        ("gpu", Block::Gpu),
    ];
    one_of("block", &known)
}

pub fn modes() -> Vec<vk::PresentModeKHR> {
    let known = [
        ("fifo", vk::PresentModeKHR::FIFO),
        ("fifo-relaxed", vk::PresentModeKHR::FIFO_RELAXED),
        ("mailbox", vk::PresentModeKHR::MAILBOX),
        ("immediate", vk::PresentModeKHR::IMMEDIATE),
    ];
    some_of("modes", &known)
}

pub fn stages() -> ext::PresentStageFlagsEXT {
    let known = [
        ("queue-end", ext::PRESENT_STAGE_QUEUE_OPERATIONS_END_EXT),
        ("dequeued", ext::PRESENT_STAGE_REQUEST_DEQUEUED_EXT),
        ("out", ext::PRESENT_STAGE_IMAGE_FIRST_PIXEL_OUT_EXT),
        ("visible", ext::PRESENT_STAGE_IMAGE_FIRST_PIXEL_VISIBLE_EXT),
    ];
    (some_of("stages", &known).iter()).fold(0, |all, stage| all | stage)
}

pub fn time_domain() -> vk::TimeDomainKHR {
    let known = [
        ("monotonic", vk::TimeDomainKHR::CLOCK_MONOTONIC),
        ("swapchain", ext::TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT),
        ("stage", ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT),
    ];
    one_of("time-domain", &known)
}

/// A source of display times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    PresentTiming,
    Google,
    PresentWait,
    PresentWait2,
}

/// What a source's times really are.
#[derive(Clone, Copy, Default)]
pub enum Follows {
    #[default]
    Display,
    Gpu,
    /// The refreshes of another monitor, with this period.
    Monitor(u64),
}

impl Source {
    /// `None` if the plan does not offer it.
    fn offer(self) -> Option<Follows> {
        let known = [
            ("none", None),
            ("present-timing", Some(Self::PresentTiming)),
            ("google", Some(Self::Google)),
            ("present-wait", Some(Self::PresentWait)),
            ("present-wait2", Some(Self::PresentWait2)),
        ];
        let list = quirk("times").unwrap_or("present-wait".into());
        list.split(',').find_map(|item| {
            let (name, follows) = item.split_once('@').unwrap_or((item, ""));
            (meaning(name, &known) == Some(self)).then(|| match follows {
                "" => Follows::Display,
                "gpu" => Follows::Gpu,
                hz => Follows::Monitor(period_of(hz.parse().expect("a rate"))),
            })
        })
    }

    pub fn is_offered(self) -> bool {
        self.offer().is_some()
    }

    pub fn follows(self) -> Follows {
        self.offer().unwrap_or_default()
    }

    /// The refresh period that it claims.
    pub fn period(self) -> u64 {
        match self.follows() {
            Follows::Monitor(period) => period,
            _ => period(),
        }
    }
}
