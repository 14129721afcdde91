//! Blocking transfers of any size between host memory and the device.
//!
//! One thread's `memcpy` is slower than the bus. So a transfer is cut into pieces, which several threads share out,
//! and each thread fills or empties one staging block while the device works on its other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::staging::{STAGING_BYTES, Staged};
use super::{Stream, Work};
use crate::adapter::memory_types::MemoryUsage;
use crate::device::ticket::Ticket;
use crate::error::Result;
use crate::resource::layout::Extent;
use crate::resource::region::{DeviceRegion, HostRegion};

const MAX_THREADS: usize = 8;
/// A thread must have this many pieces to move for starting it to pay.
const PIECES_PER_THREAD: usize = 2;

type Piece = ([u64; 3], Extent);

impl Stream {
    /// Copies a box to the device, after all of the stream's commands. When it returns, the source has been read, and
    /// the ticket says when the target has been written.
    ///
    /// # Safety
    /// The source's memory is alive, and nothing writes it meanwhile.
    pub unsafe fn upload(&self, from: HostRegion, to: DeviceRegion, extent: Extent) -> Result<Ticket> {
        self.wait_for_room()?;
        let work = Work::after(*to.ready());
        if extent.bytes() <= STAGING_BYTES {
            let ((), ticket) = self.record(&work, |recorder| {
                // SAFETY: by the caller's promise.
                let staged = unsafe { recorder.stage_from(from, extent) }?;
                recorder.copy(staged.region(extent), to, extent)
            })?;
            return Ok(ticket);
        }
        share_out(extent, |pieces| {
            let mut blocks = [self.transfer_block()?, self.transfer_block()?];
            for (origin, piece) in pieces {
                let (block, ticket) = &mut blocks[0];
                self.wait(*ticket)?;
                // SAFETY: by the caller's promise. The device has finished reading the block.
                unsafe { from.moved(origin).copy_to(block.on_host(piece), piece) };
                block.flush(piece.bytes())?;
                *ticket = self.move_piece(&work, block, block.region(piece), to.moved(origin), piece)?;
                blocks.swap(0, 1);
            }
            Ok(())
        })?;
        Ok(self.recorded())
    }

    /// Copies a box from the device, after all of the stream's commands.
    ///
    /// # Safety
    /// The target's memory is alive, and nothing else uses it meanwhile.
    pub unsafe fn download(&self, from: DeviceRegion, to: HostRegion, extent: Extent) -> Result<()> {
        let work = Work::after(*from.ready());
        share_out(extent, |pieces| {
            let mut blocks = [self.transfer_block()?, self.transfer_block()?];
            let mut arriving: Option<Piece> = None;
            for next in pieces.map(Some).chain([None]) {
                if let Some((origin, piece)) = next {
                    let (block, ticket) = &mut blocks[0];
                    *ticket = self.move_piece(&work, block, from.moved(origin), block.region(piece), piece)?;
                }
                if let Some((origin, piece)) = std::mem::replace(&mut arriving, next) {
                    let (block, ticket) = &blocks[1];
                    self.wait(*ticket)?;
                    // SAFETY: by the caller's promise. The device has finished writing the block.
                    unsafe { block.copy_to(to.moved(origin), piece) }?;
                }
                blocks.swap(0, 1);
            }
            Ok(())
        })
    }

    fn transfer_block(&self) -> Result<(Staged, Ticket)> {
        Ok((Staged::block(self.device, MemoryUsage::Host, STAGING_BYTES)?, Ticket { stream: self.id, batch: 0 }))
    }

    fn move_piece(
        &self,
        work: &Work,
        block: &Staged,
        from: DeviceRegion,
        to: DeviceRegion,
        piece: Extent,
    ) -> Result<Ticket> {
        let ((), ticket) = self.record(work, |recorder| {
            block.hold_in(recorder);
            recorder.submit_now();
            recorder.copy(from, to, piece)
        })?;
        Ok(ticket)
    }
}

/// Runs `work` on as many threads as pay, this one among them. Each piece goes to one of them.
fn share_out(extent: Extent, work: impl Fn(&mut dyn Iterator<Item = Piece>) -> Result<()> + Sync) -> Result<()> {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, Into::into));
    let pieces: Vec<_> = extent.pieces(STAGING_BYTES).collect();
    let next = AtomicUsize::new(0);
    let run = || work(&mut std::iter::from_fn(|| pieces.get(next.fetch_add(1, Relaxed)).copied()));
    let threads = (pieces.len() / PIECES_PER_THREAD).min(CORES.div_ceil(2).clamp(2, MAX_THREADS));
    std::thread::scope(|scope| {
        // A thread that cannot be started only makes the transfer slower.
        let thread = || std::thread::Builder::new().name("clvk-transfer".into());
        let spawn = |_| os::signals::blocked(|| thread().spawn_scoped(scope, run)).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let join = |helper: std::thread::ScopedJoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        helpers.into_iter().map(join).fold(run(), Result::and)
    })
}
