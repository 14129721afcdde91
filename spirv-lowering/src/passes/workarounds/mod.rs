//! Passes that steer round one fault of a driver each. The table of passes says which flag of the target asks for which.

pub mod detect_cut_loops;
pub mod forward_progress;
pub mod hide_bit_logic;
pub mod hide_float_zeros;
pub mod hide_halvings;
pub mod hide_long_remainders;
pub mod hide_negations;
pub mod hide_negative_zeros;
pub mod hide_packed_shorts;
pub mod hide_private_indices;
pub mod hide_shift_counts;
pub mod hide_sign_bit_factors;
pub mod hide_single_bits;
pub mod hide_uniform_addresses;
pub mod mask_padding_lanes;
mod opaque;
pub mod split_unsigned_conversions;
