// Rotations by constants, written each way, on both sides of a word's width. The last is no rotation.
//! run k
//! out ulong 0x8091a2b3c4d5e6f7 0x37bc048d159e26af 0x13579bde02468acf
//!     0x89abcdef01234567 0xb3c4d5e6f78091a2 0x2468acf13579bde 0xcdef23456789abcd
//! value ulong 0x123456789abcdef

kernel void k(global ulong *out, ulong x) {
    out[0] = x >> 1 | x << 63;
    out[1] = x << 50 ^ x >> 14;
    out[2] = (x >> 31) + (x << 33);
    out[3] = rotate(x, 32ul);
    out[4] = rotate(x, 23ul);
    out[5] = rotate(x, 1ul);
    out[6] = x >> 8 | x << 48;
}
