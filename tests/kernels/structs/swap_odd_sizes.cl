// Structs whose size is no multiple of four are swapped without touching their neighbours.
//! run test global=2
//! inout uchar 0..13 -> uchar 3 4 5 0 1 2 9 10 11 6 7 8 12

typedef struct { uchar r, g, b; } Pixel;

kernel void test(global Pixel *pixels)
{
    global Pixel *pair = pixels + 2 * get_global_id(0);
    Pixel first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}
