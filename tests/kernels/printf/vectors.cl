// Vector formats of each element size.
//! prints 1.00,2.50,-3.00,4.00
//! prints 0xfa,0xfb -1,2,-3 5000000000,1
//! prints 0,1,2,3,4,5,6,7
//! run test

kernel void test(void)
{
    printf("%.2v4hlf\n", (float4)(1, 2.5f, -3, 4));
    printf("%#v2hhx %v3hd %v2ld\n", (uchar2)(0xfa, 0xfb), (short3)(-1, 2, -3), (long2)(5000000000, 1));
    printf("%v8hld\n", (int8)(0, 1, 2, 3, 4, 5, 6, 7));
}
