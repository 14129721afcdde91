//! The frames that the kernel draws, and their check.

use anyhow::{Result, bail};

pub const SOURCE: &str = include_str!("draw.cl");

fn expected_pixel(x: u32, y: u32, frame: u32) -> [u8; 4] {
    [x.wrapping_add(frame) as u8, (y + (frame >> 8)) as u8, (x ^ y).wrapping_add(frame.wrapping_mul(3)) as u8, 255]
}

/// The pixels are the frame upside down.
pub fn check(pixels: &[[u8; 4]], size: u32, frame: u32) -> Result<()> {
    for (y, row) in (0..).zip(pixels.rchunks(size as usize)) {
        if let Some((x, pixel)) = (0..).zip(row).find(|&(x, pixel)| *pixel != expected_pixel(x, y, frame)) {
            bail!("frame {frame}: the pixel at {x}, {y} is {pixel:?}, not {:?}", expected_pixel(x, y, frame));
        }
    }
    Ok(())
}

/// Says which frames were checked.
pub fn verdict(frames: u32, size: u32, only_last: bool) -> String {
    match only_last {
        true => format!("the last of {frames} frames of {size}x{size} is right"),
        false => format!("{frames} frames of {size}x{size} are right"),
    }
}
