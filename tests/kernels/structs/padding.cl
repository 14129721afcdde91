// Three-element vectors take the room of four, and padding follows C's rules.
//! run test
//! out char 1 _*15 float 2 3 4 _ short 5 _ uchar 6 7 8 _ long 9 char 10 _*15 float 11 12 13 _ short 14 _ uchar 15 16
//!   17 _ long 18

typedef struct { char a; float3 b; short c; uchar3 d; long e; } Padded;

kernel void test(global Padded *out)
{
    for (int i = 0; i < 2; i++) {
        int n = i * 9;
        out[i] = (Padded){n + 1, (float3)(n + 2, n + 3, n + 4), n + 5, (uchar3)(n + 6, n + 7, n + 8), n + 9};
    }
}
