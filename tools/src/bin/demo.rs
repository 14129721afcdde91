//! An ordinary OpenCL host program: it draws part of the Mandelbrot set on the first device that the ICD loader finds,
//! checks every pixel against the host's own arithmetic, and writes a PNG file.
//!
//! `demo [PICTURE [BINARY]]` takes the kernel from a program binary, if one is given.

use std::fs::File;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use tests::sys::{CL_DEVICE_NAME, CL_PLATFORM_NAME};

const SIZE: [usize; 2] = [960, 640];
const CORNER: [f32; 2] = [-0.98, -0.36];
const STEP: f32 = 1.0 / 4096.0;
const LIMIT: u32 = 255;

const SOURCE: &str = include_str!("mandelbrot.cl");

fn count_on_host(pixel: usize) -> u8 {
    let c = (CORNER[0] + (pixel % SIZE[0]) as f32 * STEP, CORNER[1] + (pixel / SIZE[0]) as f32 * STEP);
    let (mut z, mut count) = (c, 0);
    while count < LIMIT && z.0 * z.0 + z.1 * z.1 < 4.0 {
        z = (z.0 * z.0 - z.1 * z.1 + c.0, 2.0 * z.0 * z.1 + c.1);
        count += 1;
    }
    count as u8
}

fn write_picture(path: &str, counts: &[u8]) -> Result<()> {
    let colour = |count: u32| {
        let wave = |phase: f32| 127.5 + 127.5 * ((count as f32).sqrt() * 0.9 + phase).cos();
        [0.0, 0.6, 1.2].map(|phase| if count == LIMIT { 0 } else { wave(phase) as u8 })
    };
    let mut encoder = png::Encoder::new(File::create(path)?, SIZE[0] as u32, SIZE[1] as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=LIMIT).flat_map(colour).collect::<Vec<_>>());
    Ok(encoder.write_header()?.write_image_data(counts)?)
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).unwrap_or("mandelbrot.png".into());
    tests::load();
    let cl = tests::open();
    println!("Platform: {}\nDevice:   {}", cl.platform_text(CL_PLATFORM_NAME), cl.device_text(CL_DEVICE_NAME));

    let start = Instant::now();
    let buffer = cl.zeros::<u8>(SIZE[0] * SIZE[1]);
    let program = match std::env::args().nth(2) {
        None => cl.source(SOURCE),
        Some(file) => {
            let bytes = std::fs::read(&file).with_context(|| format!("reading {file}"))?;
            cl.try_binary(&bytes).map_err(|code| anyhow!("{file} did not load: {code:?}"))?
        }
    };
    cl.build_program(&program, "").map_err(|(code, log)| anyhow!("the build failed with {code:?}:\n{log}"))?;
    cl.run(program.kernel("mandelbrot").set(&[&buffer, &CORNER, &STEP, &LIMIT]), &SIZE, &[]);
    let counts = cl.read::<u8>(&buffer);
    println!("Built and ran the kernel in {:.0?}", start.elapsed());

    let wrong = counts.iter().enumerate().filter(|&(pixel, &count)| count != count_on_host(pixel)).count();
    ensure!(wrong == 0, "{wrong} of {} pixels differ from the host's", counts.len());
    write_picture(&path, &counts).with_context(|| format!("writing {path}"))?;
    println!("All {} pixels match the host's. Wrote {path}", counts.len());
    Ok(())
}
