//! The input that reaches a frame's uniform buffer.

use ash::vk;
use glam::{Mat4, Vec2, Vec3};

/// A camera that circles the origin. Angles are in radians.
#[derive(Clone, Copy, Debug)]
pub struct Orbit {
    pub yaw: f32,
    pub pitch: f32,
}

impl Default for Orbit {
    fn default() -> Self {
        Self {
            yaw: 0.6,
            pitch: 0.37,
        }
    }
}

impl Orbit {
    const DISTANCE: f32 = 3.2;
    /// Half the width and height that always stay in view, at the origin.
    const IN_VIEW: Vec2 = Vec2::new(1.12, 0.47);

    /// Turns the camera by a drag of this many points.
    pub fn drag(&mut self, points: Vec2) {
        self.yaw -= points.x * 0.008;
        self.pitch = (self.pitch + points.y * 0.008).clamp(-1.5, 1.5);
    }

    pub(super) fn view_projection(self, view: vk::Extent2D) -> Mat4 {
        let direction = Vec3::new(
            self.yaw.sin() * self.pitch.cos(),
            self.pitch.sin(),
            self.yaw.cos() * self.pitch.cos(),
        );
        let aspect = view.width as f32 / view.height as f32;
        let half_height = Self::IN_VIEW.y.max(Self::IN_VIEW.x / aspect);
        glam::camera::rh::proj::vulkan::perspective(
            2.0 * (half_height / Self::DISTANCE).atan(),
            aspect,
            0.1,
            20.0,
        ) * glam::camera::rh::view::look_at_mat4(
            direction * Self::DISTANCE,
            Vec3::NEG_Y * 0.08,
            Vec3::Y,
        )
    }
}

/// A rectangle in shares of the target, so that it stays valid through a resize.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub min: Vec2,
    pub max: Vec2,
}

impl Region {
    pub const WHOLE: Self = Self {
        min: Vec2::ZERO,
        max: Vec2::ONE,
    };

    /// At least one pixel, and none outside `target`.
    pub fn pixels(self, target: vk::Extent2D) -> vk::Rect2D {
        let size = glam::uvec2(target.width, target.height);
        let pixel = |share: Vec2| (share * size.as_vec2()).round().as_uvec2();
        let min = pixel(self.min).min(size - 1);
        let extent = pixel(self.max).clamp(min + 1, size) - min;
        vk::Rect2D {
            offset: vk::Offset2D {
                x: min.x as i32,
                y: min.y as i32,
            },
            extent: vk::Extent2D {
                width: extent.x,
                height: extent.y,
            },
        }
    }
}

/// One sample of everything that moves the picture.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// The time to animate to.
    pub seconds: f64,
    pub orbit: Orbit,
    /// In shares of the target.
    pub cursor: Option<Vec2>,
    /// Where the scene goes.
    pub view: Region,
    /// Whether the overlay hides the scene, and so its marks.
    pub covered: bool,
}
