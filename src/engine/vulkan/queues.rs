//! Which of a device's queues does which job.

use crate::timing::Queue;
use ash::vk;
use std::collections::BTreeMap;

/// For each [`Queue`], the family and index of a queue apart from the graphics queue, if it has one.
pub(super) type SideQueues = [Option<(u32, u32)>; Queue::ALL.len()];

/// Gives each job the free queue with the fewest other abilities, since that is separate hardware.
pub(super) fn choose(families: &[vk::QueueFamilyProperties], graphics: u32) -> SideQueues {
    use vk::QueueFlags as Flags;
    let mut chosen = SideQueues::default();
    for job in [Queue::Compute, Queue::Upload, Queue::Download] {
        let able = match job {
            Queue::Compute => Flags::COMPUTE,
            _ => Flags::TRANSFER | Flags::COMPUTE | Flags::GRAPHICS,
        };
        let taken = counts(&chosen, graphics);
        let free = (0..).zip(families).filter_map(|(family, properties)| {
            let index = taken.get(&family).map_or(0, |&count| count as u32);
            let flags = properties.queue_flags;
            let other_abilities = (
                flags.intersects(
                    Flags::VIDEO_DECODE_KHR | Flags::VIDEO_ENCODE_KHR | Flags::OPTICAL_FLOW_NV,
                ),
                flags.contains(Flags::GRAPHICS),
                flags.contains(Flags::COMPUTE),
            );
            (flags.intersects(able) && index < properties.queue_count)
                .then_some((other_abilities, (family, index)))
        });
        chosen[job as usize] = free.min().map(|(_, queue)| queue);
    }
    chosen
}

/// How many queues of each family are in use, the graphics queue among them.
pub(super) fn counts(side: &SideQueues, graphics: u32) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::from([(graphics, 1)]);
    for &(family, _) in side.iter().flatten() {
        *counts.entry(family).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use vk::QueueFlags as Flags;

    fn chosen(families: &[(Flags, u32)]) -> SideQueues {
        let family = |&(queue_flags, queue_count)| vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            ..Default::default()
        };
        choose(&families.iter().map(family).collect::<Vec<_>>(), 0)
    }

    #[test]
    fn each_job_gets_the_most_specialized_queue_that_is_left() {
        let (all, compute) = (Flags::GRAPHICS | Flags::COMPUTE, Flags::COMPUTE);
        let video = Flags::TRANSFER | Flags::VIDEO_DECODE_KHR;
        assert_eq!(chosen(&[(all, 1)]), [None; 4]);
        assert_eq!(chosen(&[(all, 2)]), [None, Some((0, 1)), None, None]);
        assert_eq!(
            chosen(&[(all, 16), (Flags::TRANSFER, 2), (compute, 8), (video, 7)]),
            [Some((1, 0)), Some((2, 0)), None, Some((1, 1))]
        );
        assert_eq!(
            chosen(&[(all, 1), (video, 1), (compute, 4), (Flags::TRANSFER, 1)]),
            [Some((3, 0)), Some((2, 0)), None, Some((2, 1))]
        );
    }
}
