// The compiler works these out itself, and must round once, whatever the host's own `fma` does.
//! run test global=1
//! out uint 0x3f801001 0xb3800000

kernel void test(global uint *out)
{
    // The exact sum lies just above a tie, to which a sum in a wider type would round.
    out[0] = as_uint(fma(0x1.001p0f, 0x1.001p0f, 0x1p-80f));
    out[1] = as_uint(fma(0x1.001p0f, -0x1.001p0f, 0x1.002p0f));
}
