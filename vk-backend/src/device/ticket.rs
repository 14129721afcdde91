//! Points in a device's streams.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::adapter::queues::MAX_COMPUTE_QUEUES;

/// How many streams a device can have: one for each compute queue, and the two that [`StreamId`] names.
pub const STREAMS: usize = MAX_COMPUTE_QUEUES as usize + 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamId(u8);

impl StreamId {
    /// For work that belongs to no other stream, such as preparing a new image.
    pub const SERVICE: Self = Self(MAX_COMPUTE_QUEUES as u8);
    /// Only for copies between buffers. It has the device's transfer queue, if there is one.
    pub const TRANSFER: Self = Self(MAX_COMPUTE_QUEUES as u8 + 1);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..STREAMS as u8).map(Self)
    }

    /// The streams that are there to be handed out.
    pub fn general() -> impl Iterator<Item = Self> {
        (0..MAX_COMPUTE_QUEUES as u8).map(Self)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A point in one stream: the end of its batch with this number. Numbers count from 1, so the default is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket {
    pub stream: StreamId,
    pub batch: u64,
}

/// A point in each of a device's streams. The default is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frontier([u64; STREAMS]);

impl Frontier {
    /// Moves the frontier up to `ticket`, if it is not there yet.
    #[inline]
    pub fn add(&mut self, ticket: Ticket) {
        let batch = &mut self.0[ticket.stream.index()];
        *batch = ticket.batch.max(*batch);
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = other.max(*own);
        }
    }

    #[inline]
    pub fn includes(&self, ticket: Ticket) -> bool {
        self.0[ticket.stream.index()] >= ticket.batch
    }

    /// The points that are past the start of their streams.
    #[inline]
    pub fn tickets(&self) -> impl Iterator<Item = Ticket> + use<> {
        // Every launch comes here, and seldom has more than one.
        let batches = self.0;
        let mut left = (0..STREAMS).fold(0u32, |mask, index| mask | u32::from(batches[index] > 0) << index);
        std::iter::from_fn(move || {
            let index = left.trailing_zeros() as usize;
            left &= left.wrapping_sub(1);
            Some(Ticket { stream: StreamId(index as u8), batch: *batches.get(index)? })
        })
    }
}

impl From<Ticket> for Frontier {
    fn from(ticket: Ticket) -> Self {
        Self::from_iter([ticket])
    }
}

impl FromIterator<Ticket> for Frontier {
    fn from_iter<I: IntoIterator<Item = Ticket>>(tickets: I) -> Self {
        let mut frontier = Self::default();
        tickets.into_iter().for_each(|ticket| frontier.add(ticket));
        frontier
    }
}

/// The last commands of each stream that named a resource.
#[derive(Default)]
pub(crate) struct LastUse([AtomicU64; STREAMS]);

impl LastUse {
    /// Only the recorder of a stream's open batch calls this, so tickets never go back.
    #[inline]
    pub(crate) fn set(&self, ticket: Ticket) {
        self.0[ticket.stream.index()].store(ticket.batch, Relaxed);
    }

    pub(crate) fn get(&self) -> Frontier {
        Frontier(self.0.each_ref().map(|batch| batch.load(Relaxed)))
    }
}
