//! Chance that depends only on the seed and on what is asked, never on the order of asking.

use glam::DVec2;

#[derive(Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    /// An independent seed for one purpose.
    pub fn of(self, purpose: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), self.0))
    }

    fn hash(self, x: i64, z: i64) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&[x, z]), self.0)
    }

    pub fn rng(self, index: usize) -> Dice {
        Dice(fastrand::Rng::with_seed(self.hash(index as i64, 0)))
    }

    pub fn rng_at(self, spot: DVec2) -> Dice {
        Dice(fastrand::Rng::with_seed(self.hash(spot.x as i64, spot.y as i64)))
    }

    /// Smooth noise from -1 to 1, with features about one unit across.
    pub fn noise(self, at: DVec2) -> f64 {
        let (cell, share) = (at.floor(), (at - at.floor()).map(|share| ease(0.0, 1.0, share)));
        let corner = |x, z| self.hash(cell.x as i64 + x, cell.y as i64 + z) as i32 as f64 / f64::from(i32::MAX);
        let row = |z| corner(0, z) * (1.0 - share.x) + corner(1, z) * share.x;
        row(0) * (1.0 - share.y) + row(1) * share.y
    }
}

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.0.f64()
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.0.f64() < share
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.0.u32(..choices.len() as u32) as usize]
    }

    pub fn seed(&mut self) -> u16 {
        self.0.u16(1..)
    }
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
pub fn ease(from: f64, to: f64, at: f64) -> f64 {
    let share = ((at - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
