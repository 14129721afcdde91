// Neighbouring work-items write single bytes and shorts of local words, then read the words.
//! run test global=64 local=64
//! out uchar 85 84 87 86 81 80 83 82 93 92 95 94 89 88 91 90 69 68 71 70 65 64 67 66 77 76 79 78 73 72 75 74 117 116
//!   119 118 113 112 115 114 125 124 127 126 121 120 123 122 101 100 103 102 97 96 99 98 109 108 111 110 105 104 107
//!   106
//! out ushort 0 1000 2000 3000 4000 5000 6000 7000 8000 9000 10000 11000 12000 13000 14000 15000 16000 17000 18000
//!   19000 20000 21000 22000 23000 24000 25000 26000 27000 28000 29000 30000 31000 32000 33000 34000 35000 36000
//!   37000 38000 39000 40000 41000 42000 43000 44000 45000 46000 47000 48000 49000 50000 51000 52000 53000 54000
//!   55000 56000 57000 58000 59000 60000 61000 62000 63000
//! local 128

kernel void test(global uint *bytes_out, global ulong *shorts_out, local ulong *shorts)
{
    local uint bytes[16];
    size_t i = get_local_id(0);
    ((local uchar *)bytes)[i] = i ^ 0x55;
    ((local ushort *)shorts)[i] = i * 1000;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 16) {
        bytes_out[i] = bytes[i];
        shorts_out[i] = shorts[i];
    }
}
