//! How a size becomes invocations and workgroups.

use super::grid;
use super::plan::Plan;
use super::supply::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The elements in each dimension.
    pub extent: [u32; 3],
    pub groups: [u32; 3],
}

impl Shape {
    /// `asked` is the user's `--size`. Without it, other options or `default` give the size.
    pub fn new(plan: &Plan, asked: Option<u32>, default: u32) -> Self {
        let extent = match (plan.extent, asked.or(plan.size_of_data())) {
            (Some(extent), _) => extent,
            (None, Some(size)) => spread(plan, size),
            (None, None) if plan.is_grid => spread(plan, default),
            // Whole workgroups, since a shader need not check its bounds.
            (None, None) => {
                let extent = spread(plan, default);
                std::array::from_fn(|axis| {
                    (extent[axis] / plan.local_size[axis]).max(1) * plan.local_size[axis]
                })
            }
        };
        Self {
            extent,
            groups: plan.groups.unwrap_or(covering(plan, extent)),
        }
    }

    pub fn size(&self) -> u32 {
        self.extent
            .iter()
            .fold(1, |size, &side| size.saturating_mul(side))
    }

    /// The same proportions with about `size` elements, for a trial.
    pub fn shrunk(&self, plan: &Plan, size: u32) -> Self {
        let share = f64::from(size) / f64::from(self.size());
        let shrink = |sides: [u32; 3]| {
            let dimensions = sides.iter().filter(|&&side| side > 1).count().max(1);
            let factor = share.powf(1.0 / dimensions as f64);
            sides.map(|side| ((f64::from(side) * factor).round() as u32).max(1))
        };
        let extent = shrink(self.extent);
        Self {
            extent,
            groups: plan.groups.map_or(covering(plan, extent), shrink),
        }
    }

    /// The extent as "640 × 480", without the dimensions that are 1.
    pub fn sides(&self) -> String {
        let dimensions = self.extent.iter().rposition(|&side| side > 1).unwrap_or(0) + 1;
        self.extent.map(|side| side.to_string())[..dimensions].join(" × ")
    }
}

/// A line, a square or a cube of at most `size` elements, as the workgroup and the images suggest.
fn spread(plan: &Plan, size: u32) -> [u32; 3] {
    if plan.is_grid {
        let rows = (size / grid::ASPECT).isqrt().max(1);
        return [size / rows, rows, 1];
    }
    let of_images = plan.supplies.iter().map(|supply| match supply.usage {
        Usage::Image(_, dimensions) => dimensions,
        _ => 1,
    });
    let of_workgroup = plan
        .local_size
        .iter()
        .rposition(|&side| side > 1)
        .unwrap_or(0)
        + 1;
    match of_images.fold(of_workgroup, usize::max) {
        1 => [size, 1, 1],
        2 => [size.isqrt(), size.isqrt(), 1],
        _ => {
            [(1..)
                .take_while(|side: &u64| side.pow(3) <= size.into())
                .count() as u32; 3]
        }
    }
}

fn covering(plan: &Plan, extent: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| extent[axis].div_ceil(plan.local_size[axis]))
}
