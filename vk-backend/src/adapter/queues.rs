//! Which of a device's Vulkan queues are used, and for what.

use ash::vk::{self, QueueFlags as Flags};

/// More queues than this overlap no better, and each takes time to create.
pub(crate) const MAX_COMPUTE_QUEUES: u32 = 8;

/// A queue's family, and its index there.
pub(crate) type QueueSlot = (u32, u32);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueuePlan {
    /// `None` for a device that cannot compute.
    pub compute_family: Option<u32>,
    /// How many of that family's queues run streams.
    pub compute_count: u32,
    /// The valid bits of a timestamp on those; 0 if they have none.
    pub timestamp_bits: u32,
    pub(crate) binds_sparse_memory: bool,
    /// A family that only copies, and so does that beside kernels. Its first queue is used.
    pub transfer_family: Option<u32>,
    /// A queue that only waits for other programs' semaphores.
    pub(crate) relay: Option<QueueSlot>,
}

impl QueuePlan {
    pub(crate) fn new(families: &[vk::QueueFamilyProperties], wants_relay: bool) -> Self {
        let with = |flag| families.iter().zip(0..).filter(move |(family, _)| family.queue_flags.contains(flag));
        // A family without graphics starts work sooner.
        let drawbacks = |family: &vk::QueueFamilyProperties| {
            (family.timestamp_valid_bits == 0, family.queue_flags.contains(Flags::GRAPHICS))
        };
        let Some((compute, compute_index)) = with(Flags::COMPUTE).min_by_key(|(family, _)| drawbacks(family)) else {
            return Self::default();
        };
        let transfer = with(Flags::TRANSFER)
            .find(|(family, _)| (Flags::TRANSFER | Flags::SPARSE_BINDING).contains(family.queue_flags));

        let mut compute_count = compute.queue_count.min(MAX_COMPUTE_QUEUES);
        let relay = match transfer {
            _ if !wants_relay => None,
            _ if compute.queue_count > compute_count => Some((compute_index, compute_count)),
            Some((family, index)) if family.queue_count > 1 => Some((index, 1)),
            _ if compute_count > 1 => {
                compute_count -= 1;
                Some((compute_index, compute_count))
            }
            _ => None,
        };
        Self {
            compute_family: Some(compute_index),
            compute_count,
            timestamp_bits: compute.timestamp_valid_bits,
            binds_sparse_memory: compute.queue_flags.contains(Flags::SPARSE_BINDING),
            transfer_family: transfer.map(|(_, index)| index),
            relay,
        }
    }

    /// Gives up the queues past the first `count` that would run streams. The one for transfers counts as the second.
    pub fn limit(&mut self, count: u32) {
        self.transfer_family = self.transfer_family.filter(|_| count > 1);
        let for_compute = count.saturating_sub(self.transfer_family.is_some().into());
        self.compute_count = self.compute_count.min(for_compute).max(1);
        self.relay = self.relay.map(|(family, _)| match Some(family) {
            own if own == self.compute_family => (family, self.compute_count),
            own => (family, (own == self.transfer_family).into()),
        });
    }

    /// Each family in use, with the number of queues to create in it.
    pub(crate) fn counts(&self) -> Vec<(u32, u32)> {
        let mut counts = Vec::from_iter(self.compute_family.map(|family| (family, self.compute_count)));
        counts.extend(self.transfer_family.map(|family| (family, 1)));
        if let Some((family, index)) = self.relay {
            counts.retain(|&(other, _)| other != family);
            counts.push((family, index + 1));
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn family(queue_flags: Flags, queue_count: u32) -> vk::QueueFamilyProperties {
        vk::QueueFamilyProperties { queue_flags, queue_count, timestamp_valid_bits: 64, ..Default::default() }
    }

    #[test]
    fn the_relay_has_a_queue_of_its_own_or_none() {
        let compute = Flags::COMPUTE | Flags::TRANSFER;
        let large = [family(compute | Flags::GRAPHICS, 16), family(Flags::TRANSFER, 2), family(compute, 8)];
        let mut plan = QueuePlan::new(&large, true);
        assert_eq!((plan.compute_count, plan.relay, plan.counts()), (8, Some((1, 1)), vec![(2, 8), (1, 2)]));
        plan.limit(1);
        assert_eq!((plan.transfer_family, plan.relay, plan.counts()), (None, Some((1, 0)), vec![(2, 1), (1, 1)]));

        let plan = QueuePlan::new(&[family(compute, 4)], true);
        assert_eq!((plan.compute_count, plan.relay, plan.counts()), (3, Some((0, 3)), vec![(0, 4)]));
        assert_eq!(QueuePlan::new(&[family(compute, 1)], true).relay, None);
    }
}
