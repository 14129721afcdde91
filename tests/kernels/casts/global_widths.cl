// One global buffer is read and written at every width.
//! run test
//! inout uchar 1..17 -> uchar 1 0xaa 3 4 0xcc 0xbb 7 8 uint 0x04030201 uchar 13 14 15 16
//! out ulong 0x0807060504030201 0x0605 3 0x0807bbcc0403aa01

kernel void test(global uint *data, global ulong *out)
{
    out[0] = *(global ulong *)data;
    out[1] = ((global ushort *)data)[2];
    out[2] = ((global uchar *)data)[2];
    data[2] = data[0];
    ((global uchar *)data)[1] = 0xaa;
    ((global uchar2 *)data)[2] = (uchar2)(0xcc, 0xbb);
    out[3] = *(global ulong *)data;
}
