//! Learns from rounds of frames which thread leads, where its frames start, and how it synchronizes.

use super::{Call, ThreadId};
use crate::protocol::{Habits, Idle, Obstacle, Site, WARMUP_FRAMES};
use inflight_core::timing::{FrameId, MAX_IMAGES};

/// Two short rounds fit in the warm-up, and each is believed at once. Later, a change has to show in
/// two rounds in a row, since it restarts the pacer.
const SHORT_ROUND: u32 = 12;
const ROUND: u32 = 32;
const MOST_THREADS: usize = 32;
const SITES: [Site; 4] = [
    Site::PreviousFrame,
    Site::GpuWait,
    Site::Acquire,
    Site::Marker,
];
/// The share of the frames in which a wait has to be for the image's last frame.
const ALMOST_ALL: f64 = 0.9;

/// Which thread does what.
#[derive(Clone, Copy, Debug, Default)]
pub struct Roles {
    /// `None` until it is known, or if no one thread ends most frames.
    pub lead: Option<ThreadId>,
    /// The call after which it does most of its work.
    pub start: Site,
    pub work_after_start_ms: f64,
    /// Whether another thread presents.
    pub is_threaded: bool,
    /// Whether another thread also submits.
    pub hands_off: bool,
    /// Where a wait comes before the lead thread reads input.
    pub hold: Site,
    pub obstacle: Option<Obstacle>,
}

impl Roles {
    fn is_like(&self, other: &Self) -> bool {
        let key = |own: &Self| {
            (
                own.lead,
                own.start,
                own.is_threaded,
                own.hands_off,
                own.hold,
                own.obstacle,
            )
        };
        key(self) == key(other)
    }
}

/// The submit that a wait was for.
#[derive(Clone, Copy)]
pub struct WaitedFor {
    /// From the frame that is being made, or is next.
    pub frames_back: u32,
    pub is_latest: bool,
    pub is_timeline: bool,
    pub had_this_image: bool,
}

/// How many frames have had each depth.
#[derive(Default)]
struct Depths {
    /// The least that the current frame has shown.
    current: Option<u32>,
    frames: Vec<u32>,
}

impl Depths {
    fn at_most(&mut self, depth: u32) {
        self.current = Some(depth.clamp(1, self.current.unwrap_or(MAX_IMAGES)));
    }

    fn count_frame(&mut self) {
        self.frames.extend(self.current.take());
    }

    /// The median, if most of `frames` have shown a depth.
    fn usual(&mut self, frames: u32) -> Option<u32> {
        self.frames.sort_unstable();
        let count = self.frames.len();
        is_usual(count as u32, frames).then(|| self.frames[count / 2])
    }
}

/// What one thread has done in this round.
#[derive(Default)]
struct Tally {
    passes: [u32; SITES.len()],
    /// The time after each site until the thread's next site or submit, outside any call.
    work_after_ms: [f64; SITES.len()],
    since: Option<(Site, f64)>,
    submits: u32,
    /// Presents, or else submits that ended a frame.
    endings: u32,
    depths: Depths,
    waits_for_latest: u32,
    waits_on_timeline: u32,
    waits_by_image: u32,
    idles: [u32; 2],
}

impl Tally {
    fn enter(&mut self, at_ms: f64) -> Option<Site> {
        let (site, since_ms) = self.since.take()?;
        self.work_after_ms[site as usize] += at_ms - since_ms;
        Some(site)
    }

    /// The earliest of `sites` that is followed by at least half as much work as any other.
    fn start_among(&self, sites: &[Site], frames: u32) -> Option<Site> {
        let usual = sites
            .iter()
            .filter(|&&site| is_usual(self.passes[site as usize], frames));
        let work_ms = |site: &Site| self.work_after_ms[*site as usize];
        let most_ms = usual.clone().map(work_ms).reduce(f64::max)?;
        usual.copied().find(|site| work_ms(site) >= most_ms / 2.0)
    }
}

pub struct Learner {
    pub roles: Roles,
    /// `None` until the first round has ended.
    pub habits: Option<Habits>,
    creator: ThreadId,
    warm_from: u64,
    frames: u32,
    threads: Vec<(ThreadId, Tally)>,
    /// Those that submitted or presented in the last round.
    busy_threads: Vec<ThreadId>,
    fence_reuse: Depths,
    most_in_flight: u32,
    presents_elsewhere: u32,
    last_round: Option<(Roles, Habits)>,
}

impl Learner {
    pub fn new(creator: ThreadId) -> Self {
        Self {
            roles: Roles::default(),
            habits: None,
            creator,
            warm_from: WARMUP_FRAMES,
            frames: 0,
            threads: Vec::new(),
            busy_threads: Vec::new(),
            fence_reuse: Depths::default(),
            most_in_flight: 0,
            presents_elsewhere: 0,
            last_round: None,
        }
    }

    /// Forgets all, because `frame` is the first of another kind of loop.
    pub fn restart(&mut self, frame: FrameId) {
        *self = Self {
            warm_from: frame.0 + WARMUP_FRAMES,
            ..Self::new(self.creator)
        };
    }

    /// Without a lead, the calls count of every thread that submits or presents.
    pub fn is_lead(&self, thread: ThreadId) -> bool {
        let is_busy =
            |(own, tally): &(ThreadId, Tally)| *own == thread && tally.submits + tally.endings > 0;
        match self.roles.lead {
            Some(lead) => lead == thread,
            None => self.busy_threads.contains(&thread) || self.threads.iter().any(is_busy),
        }
    }

    /// Notes a call that may have blocked. One that is no site only interrupts the work.
    pub fn returned(&mut self, call: &Call, site: Option<Site>) {
        let tally = self.tally(call.thread);
        let before = tally.enter(call.span.begin_ms);
        tally.since = before.map(|before| (before, call.span.end_ms));
        if let Some(site) = site {
            self.pass(call.thread, site, call.span.end_ms);
        }
    }

    pub fn pass(&mut self, thread: ThreadId, site: Site, at_ms: f64) {
        let tally = self.tally(thread);
        tally.passes[site as usize] += 1;
        tally.since = Some((site, at_ms));
    }

    /// Says that the thread was held until now, which is no work of its own.
    pub fn resume(&mut self, thread: ThreadId, at_ms: f64) {
        if let Some((_, since_ms)) = &mut self.tally(thread).since {
            *since_ms = at_ms;
        }
    }

    pub fn submitted(&mut self, call: &Call, is_first: bool) {
        let tally = self.tally(call.thread);
        // What follows a frame's first submit says nothing about its start.
        tally.since = tally.since.filter(|_| is_first);
        tally.enter(call.span.begin_ms);
        tally.submits += 1;
    }

    pub fn presents(&mut self, thread: ThreadId) {
        self.tally(thread).since = None;
    }

    pub fn ended_frame(&mut self, thread: ThreadId, at_ms: f64) {
        self.tally(thread).endings += 1;
        self.pass(thread, Site::PreviousFrame, at_ms);
    }

    pub fn waited_for(&mut self, thread: ThreadId, target: WaitedFor) {
        let tally = self.tally(thread);
        tally.depths.at_most(target.frames_back);
        tally.waits_for_latest += u32::from(target.is_latest);
        tally.waits_on_timeline += u32::from(target.is_timeline);
        tally.waits_by_image += u32::from(target.had_this_image);
    }

    pub fn idled(&mut self, thread: ThreadId, idle: Idle) {
        let tally = self.tally(thread);
        tally.idles[idle as usize] += 1;
        tally.depths.at_most(1);
    }

    pub fn reused_fence_after(&mut self, frames: u32) {
        self.fence_reuse.at_most(frames);
    }

    pub fn saw_in_flight(&mut self, frames: u32) {
        self.most_in_flight = self.most_in_flight.max(frames);
    }

    pub fn presented_elsewhere(&mut self) {
        self.presents_elsewhere += 1;
    }

    /// Ends a frame. `next` is the number of the one after it.
    pub fn count_frame(&mut self, next: FrameId, has_presents: bool, is_holding: bool) {
        self.frames += 1;
        self.fence_reuse.count_frame();
        for (_, tally) in &mut self.threads {
            tally.depths.count_frame();
        }
        let is_warmup = next.0 < self.warm_from;
        if self.frames < if is_warmup { SHORT_ROUND } else { ROUND } {
            return;
        }
        let (roles, habits) = self.conclude(has_presents, is_holding);
        let last = self.last_round.replace((roles, habits));
        if is_warmup || last.is_some_and(|(last, _)| last.is_like(&roles)) {
            self.roles = roles;
        }
        if is_warmup || last.is_some_and(|(_, last)| last == habits) {
            self.habits = Some(habits);
        }
        let busy = self
            .threads
            .iter()
            .filter(|(_, tally)| tally.submits + tally.endings > 0);
        self.busy_threads = busy.map(|&(thread, _)| thread).collect();
        self.threads
            .retain(|(_, tally)| tally.submits > 0 || tally.passes != [0; SITES.len()]);
        for (_, tally) in &mut self.threads {
            *tally = Tally {
                since: tally.since,
                ..Tally::default()
            };
        }
        self.fence_reuse = Depths::default();
        (self.frames, self.most_in_flight, self.presents_elsewhere) = (0, 0, 0);
    }

    fn conclude(&mut self, has_presents: bool, is_holding: bool) -> (Roles, Habits) {
        let frames = self.frames;
        let ender = self.usually(|tally| tally.endings);
        let (lead, obstacle) = self.find_lead(ender, has_presents);
        let is_threaded = lead != ender;
        let reuse = self.fence_reuse.usual(frames);
        // Holding frames back keeps fewer in flight than the program would.
        let seen = match self.habits {
            Some(old) if is_holding || !old.depth_is_bounded => old.depth.max(self.most_in_flight),
            _ => self.most_in_flight,
        };
        let mut nobody = Tally::default();
        let found = self.threads.iter_mut().find(|(own, _)| Some(*own) == lead);
        let tally = found.map_or(&mut nobody, |(_, tally)| tally);
        let hands_off = is_threaded && !is_usual(tally.submits, frames);
        let waited = tally.depths.usual(frames);
        let bound = match hands_off {
            // Its waits may come before the other thread has submitted its last frame.
            true => reuse.or(waited.map(|depth| depth.max(2))),
            false => waited.into_iter().chain(reuse).min(),
        };
        let habits = Habits {
            depth: bound.unwrap_or(seen).clamp(1, MAX_IMAGES),
            depth_is_bounded: bound.is_some(),
            waits_on_timeline: is_usual(tally.waits_on_timeline, frames),
            idles: [Idle::Device, Idle::Queue]
                .into_iter()
                .find(|&idle| is_usual(tally.idles[idle as usize], frames)),
            waits_for_latest: !hands_off && is_usual(tally.waits_for_latest, frames),
            waits_by_image: f64::from(tally.waits_by_image) >= ALMOST_ALL * f64::from(frames),
            is_threaded,
        };

        let sites = if is_threaded { &SITES[1..] } else { &SITES[..] };
        let start = (tally.start_among(&[Site::Marker], frames))
            .or_else(|| tally.start_among(sites, frames))
            .unwrap_or_default();
        // With one thread, a present's return is before the input wherever that is read. But a hold
        // there, or after a submit, would also delay a wait for the result that was just submitted.
        let waits_for_result = start == Site::GpuWait && (!has_presents || habits.depth == 1);
        let holds_at_start = is_threaded || start == Site::Marker || waits_for_result;
        let several_windows = is_usual(self.presents_elsewhere, frames) && start != Site::Marker;
        let roles = Roles {
            lead,
            start,
            work_after_start_ms: tally.work_after_ms[start as usize] / f64::from(frames),
            is_threaded,
            hands_off,
            hold: if holds_at_start {
                start
            } else {
                Site::PreviousFrame
            },
            obstacle: obstacle.or(several_windows.then_some(Obstacle::SeveralWindows)),
        };
        (roles, habits)
    }

    /// `ender` is the thread that ends frames. It leads unless there is a sign that another does.
    fn find_lead(
        &self,
        ender: Option<ThreadId>,
        has_presents: bool,
    ) -> (Option<ThreadId>, Option<Obstacle>) {
        let passes = |site: Site| move |tally: &Tally| tally.passes[site as usize];
        let waits = |thread: &ThreadId| {
            let mut threads = self.threads.iter();
            threads.any(|(own, tally)| {
                own == thread && is_usual(passes(Site::GpuWait)(tally), self.frames)
            })
        };
        let Some(ender) = ender else {
            return (None, Some(Obstacle::UnknownThread));
        };
        let lead = match has_presents {
            // A thread that only submits or presents for another waits for no frame of its own.
            true => (self.usually(passes(Site::Marker)))
                .or(self
                    .usually(passes(Site::Acquire))
                    .filter(|&thread| thread != ender))
                .or(Some(ender).filter(|ender| *ender == self.creator || waits(ender)))
                .or(Some(self.creator).filter(waits)),
            false => Some(ender).filter(|ender| *ender == self.creator || waits(ender)),
        };
        (
            lead.or(Some(ender)),
            lead.is_none().then_some(Obstacle::UnknownThread),
        )
    }

    /// The thread that has done this most, if it has in most frames.
    fn usually(&self, count: impl Fn(&Tally) -> u32) -> Option<ThreadId> {
        let (thread, tally) = self.threads.iter().max_by_key(|(_, tally)| count(tally))?;
        is_usual(count(tally), self.frames).then_some(*thread)
    }

    fn tally(&mut self, thread: ThreadId) -> &mut Tally {
        let index = self.threads.iter().position(|(own, _)| *own == thread);
        let index = index.unwrap_or_else(|| {
            self.threads.truncate(MOST_THREADS - 1);
            self.threads.push((thread, Tally::default()));
            self.threads.len() - 1
        });
        &mut self.threads[index].1
    }
}

/// Whether something happens in most frames.
fn is_usual(count: u32, frames: u32) -> bool {
    2 * count > frames
}
