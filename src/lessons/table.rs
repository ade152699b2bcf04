//! Every lesson: what each step sets and says, and what the lesson claims.

use super::Claim::{AtLeast, Falls, Is, Keeps, Rises, Stays};
use super::case::MANY_IMAGES;
use super::{Case, Lesson, Need, Step};
use crate::auto_load::Shape;
use crate::metrics::{
    DISPLAY_LATENCY, FPS, GPU_IDLE, INPUT_LATENCY, OVERLAP, QUEUED, STALE_SHARE, UNIFORM_BUFFERS,
};
use crate::timing::Mode;
use inflight_hud::timeline::Focus;

/// A whole frame fits in a refresh with room to spare.
const LIGHT: Shape = Shape {
    cpu: 0.2,
    gpu: 0.45,
};
/// The GPU alone needs more than a refresh.
const GPU_BOUND: Shape = Shape {
    cpu: 0.4,
    gpu: 1.25,
};
/// Both sides are busy, and the GPU a little more.
const BUSY: Shape = Shape { cpu: 0.8, gpu: 1.1 };

#[rustfmt::skip]
pub const LESSONS: &[Lesson] = &[
    Lesson {
        title: "Overlap",
        vsync: true,
        needs: &[],
        steps: &[
            Step {
                label: "taking turns", case: Case::usual(Mode::WaitIdle), load: Shape::BALANCED, focus: Focus::Work,
                text: "This program waits for an idle GPU after every frame. In the CPU and GPU lanes, one always waits while the other works.",
            },
            Step {
                label: "2 in flight", case: Case::usual(Mode::Fences), load: Shape::BALANCED, focus: Focus::Work,
                text: "Now two frames are in flight: the CPU prepares one while the GPU draws the one before. The white bars show where both are busy.",
            },
        ],
        figures: &[FPS, OVERLAP, GPU_IDLE],
        claims: &[Rises(FPS, [0, 1], 1.25), Is(OVERLAP, 0, 0.0), AtLeast(OVERLAP, 1, 0.3)],
        rule: "With two frames in flight, a frame takes the longer of the CPU's and the GPU's time, not their sum.",
    },
    Lesson {
        title: "Why one buffer is not enough",
        vsync: true,
        needs: &[],
        steps: &[
            Step {
                label: "1 in flight", case: Case::usual(Mode::WaitIdle), load: Shape::BALANCED, focus: Focus::Buffers,
                text: "Each frame writes its camera to a uniform buffer, and the GPU reads it later. With one frame in flight, the fence always comes before the next write: safe, but slow.",
            },
            Step {
                label: "2 share one", case: Case::usual(Mode::SharedUniform), load: Shape::BALANCED, focus: Focus::Buffers,
                text: "Two frames in flight now share that buffer. In the red blocks the CPU has overwritten what the GPU is still reading, and the picture tears.",
            },
            Step {
                label: "2 buffers", case: Case::usual(Mode::Fences), load: Shape::BALANCED, focus: Focus::Buffers,
                text: "Each frame in flight now has its own buffer. The CPU writes one while the GPU reads the other, and every write comes after that buffer's fence.",
            },
        ],
        figures: &[UNIFORM_BUFFERS, STALE_SHARE, FPS],
        claims: &[Is(STALE_SHARE, 0, 0.0), AtLeast(STALE_SHARE, 1, 0.9), Is(STALE_SHARE, 2, 0.0), Rises(FPS, [0, 2], 1.25)],
        rule: "A program needs one uniform buffer for each frame in flight, each guarded by that frame's fence.",
    },
    Lesson {
        title: "By frame, not by image",
        vsync: true,
        needs: &[Need::FreeQueue],
        steps: &[
            Step {
                label: "by image", case: Case::PER_IMAGE, load: Shape::BALANCED, focus: Focus::Buffers,
                text: "Many programs keep a uniform buffer for each swapchain image. That is correct, but look how long each buffer lies idle: the GPU is done with it long before its image comes back.",
            },
            Step {
                label: "by frame", case: Case::PER_FRAME, load: Shape::BALANCED, focus: Focus::Buffers,
                text: "The images are the same, but there are only two buffers, one for each frame in flight. Follow one colour down the lanes: its buffer is free again before its image leaves the display.",
            },
        ],
        figures: &[UNIFORM_BUFFERS, STALE_SHARE, FPS],
        claims: &[Is(UNIFORM_BUFFERS, 0, MANY_IMAGES as f64), Is(UNIFORM_BUFFERS, 1, 2.0), Is(STALE_SHARE, 1, 0.0), Keeps(FPS, [0, 1])],
        rule: "Two frames in flight need two buffers, however many images there are. Only the GPU reads a buffer; the display never does.",
    },
    Lesson {
        title: "Why acquire is no fence",
        vsync: true,
        needs: &[Need::FreeQueue, Need::Vsync],
        steps: &[
            Step {
                label: "light load", case: Case::TRUSTING_ACQUIRE, load: LIGHT, focus: Focus::Buffers,
                text: "This program has one uniform buffer, and trusts acquire to hold the CPU back. Under a light load that seems to work: the GPU happens to finish during the wait for an image.",
            },
            Step {
                label: "heavy load", case: Case::TRUSTING_ACQUIRE, load: GPU_BOUND, focus: Focus::Buffers,
                text: "The program is the same, but the GPU has more to do. The CPU still waits in acquire, yet the image comes while the GPU is reading the buffer.",
            },
            Step {
                label: "with fences", case: Case::usual(Mode::Fences), load: GPU_BOUND, focus: Focus::Buffers,
                text: "Under the same heavy load, each frame in flight has a buffer and a fence. The CPU waits for the fence before it writes.",
            },
        ],
        figures: &[UNIFORM_BUFFERS, STALE_SHARE, FPS],
        claims: &[Is(STALE_SHARE, 0, 0.0), AtLeast(STALE_SHARE, 1, 0.9), Is(STALE_SHARE, 2, 0.0), Stays(FPS, [1, 2])],
        rule: "Acquire waits for an image. Only a fence says that the GPU has finished with your buffer.",
    },
    Lesson {
        title: "What a deeper queue costs",
        vsync: false,
        needs: &[Need::FreeQueue],
        steps: &[
            Step {
                label: "2 in flight", case: Case::PER_FRAME, load: GPU_BOUND, focus: Focus::Queue,
                text: "Vsync is off and the GPU is the slower side, so the CPU runs ahead. Each frame waits in the lane \"queued\" while its input grows old.",
            },
            Step {
                label: "3 in flight", case: Case::new(Mode::Fences, 3, MANY_IMAGES), load: GPU_BOUND, focus: Focus::Queue,
                text: "A third frame in flight cannot make a busy GPU faster. It only makes every frame wait one frame longer.",
            },
            Step {
                label: "paced", case: Case::new(Mode::Paced, 3, MANY_IMAGES), load: GPU_BOUND, focus: Focus::Queue,
                text: "The pacer makes the CPU wait before it reads input, so each frame is ready just as the GPU falls free. The queue is gone, and the GPU is still busy.",
            },
        ],
        figures: &[FPS, QUEUED, INPUT_LATENCY],
        claims: &[Stays(FPS, [0, 1]), Rises(INPUT_LATENCY, [0, 1], 1.4), Stays(FPS, [1, 2]), Falls(INPUT_LATENCY, [1, 2], 0.5)],
        rule: "Once the GPU is always busy, each further frame in flight adds only latency. Pacing wins it back.",
    },
    Lesson {
        title: "The queue behind vsync",
        vsync: true,
        needs: &[Need::Vsync],
        steps: &[
            Step {
                label: "unpaced", case: Case::usual(Mode::Fences), load: LIGHT, focus: Focus::Images,
                text: "The load is light, so frames are finished faster than the display takes them. They line up in the swapchain: each hatched block is an old picture waiting for its turn.",
            },
            Step {
                label: "paced", case: Case::usual(Mode::Paced), load: LIGHT, focus: Focus::Images,
                text: "The pacer starts each frame just in time for its refresh. The display still gets a new image every time, but that image has hardly waited.",
            },
        ],
        figures: &[FPS, DISPLAY_LATENCY],
        claims: &[Stays(FPS, [0, 1]), Falls(DISPLAY_LATENCY, [0, 1], 0.5)],
        rule: "Under vsync, a fast program fills every image with old frames, unless it starts each frame late.",
    },
    Lesson {
        title: "Late latching",
        vsync: false,
        needs: &[],
        steps: &[
            Step {
                label: "paced", case: Case::usual(Mode::Paced), load: BUSY, focus: Focus::Buffers,
                text: "Even a paced frame reads its input before all its CPU work. Look at the distance from each diamond to the block in which the GPU reads it.",
            },
            Step {
                label: "latched", case: Case::usual(Mode::LateLatch), load: BUSY, focus: Focus::Buffers,
                text: "A second diamond appears: camera and cursor are written again just before the submit. Move the pointer, and the ring follows it more closely.",
            },
        ],
        figures: &[FPS, INPUT_LATENCY],
        claims: &[Stays(FPS, [0, 1]), Falls(INPUT_LATENCY, [0, 1], 0.7)],
        rule: "A frame owns its buffer until the submit, so it can take fresh input at the last moment.",
    },
];
