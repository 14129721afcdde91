// Integers, floats, characters and strings, with flags and widths.
//! prints -7 4000000000 ff 17 -5000000000 -1 200
//! prints [   -7] [-7   ] [-0007] [+7] [0xff]
//! prints 1.500000 1.50 1.500000e+00 1.5
//! prints x text 100%
//! run test
//! value int -7
//! value float 1.5
//! out int 0

kernel void test(int i, float f, global int *result)
{
    printf("%d %u %x %o %ld %hd %hhu\n", i, 4000000000u, 255, 15, -5000000000L, (short)-1, (uchar)200);
    printf("[%5d] [%-5d] [%05d] [%+d] [%#x]\n", i, i, i, -i, 255);
    printf("%f %.2f %e %g\n", f, f, f, f);
    *result = printf("%c %s 100%%\n", 'x', "text");
}
